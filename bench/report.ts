import type { Timing } from './measure.ts'

const TARGETS = {
  consultVsStepByStep: { min: 2 },
  consultVsPerRow: { min: 6 },
  latencyVsStepByStep: { min: 2 },
  latencyOverFloor: { max: 1.75 },
  mcpOverHttp: { max: 1.5 },
  growthAtTenTimes: { max: 1.25 },
  pdfVsUnpdf: { min: 1.5 },
  sqlOverNodeSqlite: { max: 3 },
  tokensVsInline: { min: 10 },
  tokensVsKeepAll: { min: 3 },
}

export function formatNumber(value?: number): string {
  if (value === undefined) return ''
  if (value < 100) return String(Number(value.toPrecision(3)))
  return Math.round(value).toLocaleString('en-US')
}

export function formatTable(header: string[], rows: string[][]): string {
  if (!rows.length) return ''
  const lines = [header, header.map(() => '---'), ...rows]
  return lines.map((cells) => `| ${cells.join(' | ')} |\n`).join('')
}

export class Report {
  readonly #ratios: Record<string, number> = {}
  readonly #ratioRows: string[][] = []
  readonly #timings: ({ name: string } & Partial<Timing>)[] = []
  readonly #peakMegabytes: Record<string, number> = {}

  addRatio(name: keyof typeof TARGETS, numerator: number, denominator: number, unit: string): void {
    const ratio = numerator / denominator
    const target = TARGETS[name]
    const targetLabel = 'min' in target ? `${target.min} or more` : `${target.max} or less`
    const isMet = 'min' in target ? ratio >= target.min : ratio <= target.max
    this.#ratios[name] = ratio
    this.#ratioRows.push([
      `\`${name}\``,
      ratio.toFixed(2),
      isMet ? targetLabel : `${targetLabel}, missed`,
      `${formatNumber(numerator)} over ${formatNumber(denominator)} ${unit}`,
    ])
  }

  addTiming(name: string, timing: Partial<Timing>): void {
    this.#timings.push({ name, ...timing })
  }

  addPeakMemory(name: string, megabytes: number): void {
    this.#peakMegabytes[name] = Math.round(megabytes)
  }

  toJSON(): object {
    return { ...this.#ratios, timings: this.#timings, peakMegabytes: this.#peakMegabytes }
  }

  toString(): string {
    const timingRows = this.#timings.map(({ name, ms, d1, rowsRead, rowsWritten }) => [
      name,
      ...[ms, d1, rowsRead, rowsWritten].map(formatNumber),
    ])
    return [
      formatTable(['Ratio', 'Measured', 'Target', 'From'], this.#ratioRows),
      formatTable(['Work', 'ms', 'D1 round trips', 'Rows read', 'Rows written'], timingRows),
      formatTable(
        ['Upload', 'Peak MB'],
        Object.entries(this.#peakMegabytes).map((row) => row.map(String)),
      ),
    ].join('\n')
  }
}
