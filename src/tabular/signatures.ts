import { Buffer } from 'node:buffer'

const HEAD_BYTES = 4096
/** A byte-order mark, processing instructions and comments, and then the root's start tag. */
const WORKBOOK_ROOT = new RegExp(
  String.raw`^[\xbb\xbf\xef\xfe\xff\s]*(?:<\?[^<>]*>\s*|<!--(?:[^-]|` +
    String.raw`-(?!->))*-->\s*)*<(?:\w+:)?Workbook\s[^<>]*`,
)

/** Whether `bytes` are Excel 2003 XML, in UTF-16 or an encoding that extends ASCII. */
export function isExcelXml(bytes: Uint8Array): boolean {
  const head = Buffer.from(bytes.subarray(0, HEAD_BYTES)).toString('latin1').replaceAll('\0', '')
  const root = WORKBOOK_ROOT.exec(head)?.[0] ?? ''
  return root.includes('urn:schemas-microsoft-com:office:spreadsheet')
}
