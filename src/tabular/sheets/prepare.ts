import { zipSync } from 'fflate'
import { inlineAstralCharacters, rewriteChunks, toBuffer } from '../../common/xml.ts'
import { findTarget, type Parts, readRelationships } from '../../common/zip-package.ts'
import { isExcelXml } from '../signatures.ts'
import type { PreparedWorkbook, WorkbookDetails } from './details.ts'
import { prepareExcelXml } from './excel-xml.ts'
import { prepareOds } from './ods.ts'
import { readXlsDetails } from './xls.ts'
import { prepareXlsb } from './xlsb.ts'
import { prepareXlsx } from './xlsx.ts'

/** Prepares the input of SheetJS, and reads what that library omits. */
export function prepareWorkbook(
  bytes: Uint8Array,
  extractParts: (zip: Uint8Array) => Parts,
): PreparedWorkbook {
  const signature = toBuffer(bytes).toString('latin1', 0, 4)
  if (signature === 'PK\x03\x04') {
    const parts = extractParts(bytes)
    const details = prepareParts(parts)
    // The new zip is uncompressed, so SheetJS never inflates data that was not measured.
    return { ...details, bytes: zipSync(parts, { level: 0 }) }
  }
  if (isExcelXml(bytes)) return prepareExcelXml(bytes)
  const sheets = signature === '\xd0\xcf\x11\xe0' ? readXlsDetails(bytes) : []
  return { bytes, sheets, needsFormulas: true }
}

function prepareParts(parts: Parts): WorkbookDetails {
  for (const [name, part] of Object.entries(parts)) {
    if (!name.endsWith('.xml') || !toBuffer(part).includes('&#')) continue
    parts[name] = rewriteChunks(part, '>', inlineAstralCharacters)
  }
  if (parts['content.xml']) return prepareOds(parts)
  const workbookName =
    findTarget(readRelationships(parts, ''), 'officeDocument') || 'xl/workbook.xml'
  return (workbookName.endsWith('.bin') ? prepareXlsb : prepareXlsx)(parts, workbookName)
}
