import { formatCount } from '../common/text/strings.ts'

export const printJson = (value: unknown): void => console.log(JSON.stringify(value, null, 2))

/** Replaces control characters, so that text from a file cannot inject terminal escapes. */
export const replaceControlCharacters = (text: string): string =>
  text.replace(/[^\P{Cc}\n]/gu, '\uFFFD')

const CLEAR_LINE = '\r\x1b[K'
const TERMINAL_INTERVAL_MS = 100
const LOG_INTERVAL_MS = 5000

/** Prints a count to standard error: on one line of a terminal, or periodically to a log. */
export class Progress implements Disposable {
  readonly #noun: string
  readonly #total?: number
  #completedCount = 0
  #printedAt = Date.now()

  constructor(noun: string, total?: number) {
    this.#noun = noun
    this.#total = total
  }

  add(count: number): void {
    const { isTTY } = process.stderr
    this.#completedCount += count
    if (Date.now() - this.#printedAt < (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return
    this.#printedAt = Date.now()
    const total = this.#total ? ` of ${formatCount(this.#total)}` : ''
    const line = `${formatCount(this.#completedCount)}${total} ${this.#noun}`
    process.stderr.write(isTTY ? CLEAR_LINE + line : `${line}\n`)
  }

  [Symbol.dispose](): void {
    if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE)
  }
}

export function printWarning(message: string): void {
  process.stderr.write(
    `${process.stderr.isTTY ? CLEAR_LINE : ''}${replaceControlCharacters(message)}\n`,
  )
}
