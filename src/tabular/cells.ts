/** A workbook's number or boolean with its displayed text: 7 in the format `000` is '007'. */
export class FormattedValue {
  readonly value: number | boolean
  readonly text: string

  constructor(value: number | boolean, text: string) {
    this.value = value
    this.text = text
  }
}

/** An invalid value. As a cell, such as #REF!, it is an error only if its column is converted. */
export class CellError {
  readonly message: string
  readonly text: string

  constructor(message: string, text = '(invalid)') {
    this.message = message
    this.text = text
  }
}

/** A workbook's formula whose result the file does not store. */
export class UncalculatedFormula extends CellError {
  constructor(formula: string) {
    super(
      'is a formula that was never calculated. Open the workbook, recalculate it and save it.',
      `=${formula.replace(/^=/, '')} (not calculated)`,
    )
  }
}

/** `undefined` is a property that a JSON record omits. '' and `null` are blank values. */
export type Cell =
  string | number | boolean | null | undefined | FormattedValue | CellError | Cell[]

/** Returns the displayed text of `cell`, trimmed. */
export function formatCell(cell: Cell): string {
  const hasText = cell instanceof FormattedValue || cell instanceof CellError
  return (hasText ? cell.text : String(cell ?? '')).trim()
}

export const isBlank = (cell: Cell): boolean => formatCell(cell) === ''

/** Exporters write `="00123"` so that a spreadsheet program keeps the value as text. */
export function unwrapText(cell: string): string {
  if (!cell.includes('="')) return cell
  const text = /^="(.*)"$/s.exec(cell.trim())?.[1]
  const isLiteral = text !== undefined && !text.replaceAll('""', '').includes('"')
  return isLiteral ? text.replaceAll('""', '"') : cell
}
