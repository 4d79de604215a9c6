import { type CellObject, SSF, utils } from '@e965/xlsx'
import { type Cell, CellError, FormattedValue, UncalculatedFormula } from '../cells.ts'
import { isUncalculated } from './formulas.ts'

/** How a workbook's serial numbers map to dates. */
export type DateSystem = '1900' | '1904' | 'ods'

const EPOCH_MS = Date.UTC(1899, 11, 30)
const DAYS_TO_1904 = 1462
const SECONDS_PER_DAY = 86_400
const ELAPSED_TIME_FORMAT = /\[(?:h+|m+|s+)\]/i
const FORMAT_LITERALS = /"[^"]*"|\[[^[\]]*\]|\\./g

/** Returns a date as `2026-07-02` or `2026-07-02 13:30:00`, and any other value as displayed. */
export function convertWorkbookCell(cell: CellObject | undefined, dateSystem: DateSystem): Cell {
  if (cell && isUncalculated(cell)) return new UncalculatedFormula(cell.f ?? '')
  if (!cell || cell.t === 'z') return ''
  if (cell.t === 'e') {
    const text = utils.format_cell(cell)
    return new CellError(`contains the error ${text}.`, text)
  }
  if (typeof cell.v === 'boolean') return new FormattedValue(cell.v, cell.v ? 'TRUE' : 'FALSE')
  return typeof cell.v === 'number' ? convertNumber(cell, cell.v, dateSystem) : String(cell.v ?? '')
}

function convertNumber(cell: CellObject, rawValue: number, dateSystem: DateSystem): Cell {
  // Excel keeps 15 digits, and its General format would display an order number as 1.23457E+12.
  const value = Number.isInteger(rawValue) ? rawValue : Number(rawValue.toPrecision(15))
  const unformatted = new FormattedValue(value, String(value))
  const format = String(cell.z ?? 'General')
  if (format === 'General' || format === '@') return unformatted
  // A format such as `;;;` displays nothing, which makes the cell blank for an import.
  if (!SSF.is_date(format)) return new FormattedValue(value, utils.format_cell(cell))
  const formatCodes = format.replace(FORMAT_LITERALS, '')
  const showsTime = /[hs]/i.test(formatCodes)
  const isTimeOnly = ELAPSED_TIME_FORMAT.test(format) || (showsTime && !/[dy]/i.test(formatCodes))
  if (isTimeOnly) return utils.format_cell(cell) || unformatted
  // A formula that references an empty date cell evaluates to 0.
  if (value === 0) return unformatted
  return formatDate(toEpochDays(rawValue, dateSystem), showsTime) ?? unformatted
}

function toEpochDays(serial: number, dateSystem: DateSystem): number {
  if (dateSystem === '1904') return serial + DAYS_TO_1904
  // Excel counts a 29 February 1900, which shifts the earlier days of that year by one. In an ODS,
  // the parser shifts the earlier years too.
  const isShifted = serial < 60 && (serial >= 0 || dateSystem === 'ods')
  return isShifted ? serial + 1 : serial
}

/** Keeps a time of midnight if `showsTime`, because a time zone applies to it. */
function formatDate(epochDays: number, showsTime: boolean): string | undefined {
  const instant = new Date(EPOCH_MS + Math.round(epochDays * SECONDS_PER_DAY) * 1000)
  const [, date, time] = /^(\d{4}-\d\d-\d\d)T(.{8})/.exec(instant.toJSON() ?? '') ?? []
  if (!date) return undefined
  return showsTime || time !== '00:00:00' ? `${date} ${time}` : date
}
