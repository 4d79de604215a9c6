import { Buffer } from 'node:buffer'
import { CFB } from '@e965/xlsx'
import { strFromU8, unzipSync } from 'fflate'
import { buildXlsx, buildZip } from './files.ts'

const RELATIONSHIPS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships'

type PartEdit = string | Uint8Array | ((xml: string) => string)

/** Returns `zip` with each part in `edits` added, replaced or passed through a function. */
export function editZip(zip: Uint8Array, edits: Record<string, PartEdit>): Uint8Array {
  const parts: Record<string, string | Uint8Array> = unzipSync(zip)
  for (const [name, edit] of Object.entries(edits)) {
    parts[name] = typeof edit === 'function' ? edit(strFromU8(parts[name] as Uint8Array)) : edit
  }
  return buildZip(parts)
}

/** Returns an XLSX whose sheet has a header `A`, `B` and then `rows`, each as its cells' XML. */
export function buildXlsxFromCells(
  rows: string[],
  edits: Record<string, PartEdit> = {},
): Uint8Array {
  const header = '<c t="str"><v>A</v></c><c t="str"><v>B</v></c>'
  const rowElements = [header, ...rows].map(
    (cells, index) => `<row r="${index + 1}">${cells}</row>`,
  )
  return editZip(buildXlsx({ Sheet: `<sheetData>${rowElements.join('')}</sheetData>` }), edits)
}

/** The keys of `targets` are relationship types, which serve as ids too. */
export function buildRelationships(targets: Record<string, string>): string {
  const elements = Object.entries(targets).map(
    ([type, target]) =>
      `<Relationship Id="${type}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  )
  return `<Relationships>${elements.join('')}</Relationships>`
}

export const encodeWords = (...values: number[]): Buffer =>
  Buffer.from(Uint16Array.from(values).buffer)

export function buildXlsRecord(type: number, ...fields: (Uint8Array | number[])[]): Buffer {
  const data = Buffer.concat(fields.map((field) => Buffer.from(field)))
  return Buffer.concat([encodeWords(type, data.length), data])
}

/** Returns an Excel 97 workbook with one sheet. */
export function buildXlsFromRecords(globalRecords: Buffer[], sheetRecords: Buffer[]): Uint8Array {
  const buildSubstream = (type: number, records: Buffer[]): Buffer =>
    Buffer.concat([
      buildXlsRecord(0x809, encodeWords(0x600, type, 0, 0, 0, 0, 0, 0)),
      ...records,
      buildXlsRecord(0x0a),
    ])
  const buildGlobals = (sheetOffset: number): Buffer =>
    buildSubstream(5, [
      buildXlsRecord(0x85, encodeWords(sheetOffset, 0, 0), [1, 0, 0x53]),
      ...globalRecords,
    ])
  const sheet = buildSubstream(0x10, [
    buildXlsRecord(0x200, encodeWords(0, 0, 9, 0, 0, 9, 0)),
    ...sheetRecords,
  ])
  const container = CFB.utils.cfb_new()
  CFB.utils.cfb_add(
    container,
    '/Workbook',
    Buffer.concat([buildGlobals(buildGlobals(0).length), sheet]),
  )
  return CFB.write(container, { type: 'buffer' })
}
