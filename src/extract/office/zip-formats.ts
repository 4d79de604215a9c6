import { createContainerFormat } from '../containers/container.ts'
import { createUnreadableFormat, createUnsupportedFormatError } from '../errors.ts'
import type { Content, Format } from '../types.ts'
import type { ZippedFormat } from './document.ts'
import { listParts, readMetadataPart } from './zip.ts'

const OFFICE = 'application/vnd.openxmlformats-officedocument'
const OPEN_DOCUMENT = 'application/vnd.oasis.opendocument'
const DOCX = `${OFFICE}.wordprocessingml.document`
const PPTX = `${OFFICE}.presentationml.presentation`
const XLSX = `${OFFICE}.spreadsheetml.sheet`
const XLSB = 'application/vnd.ms-excel.sheet.binary.macroenabled.12'
const ZIP = 'application/zip'
const EPUB = 'application/epub+zip'

const FLAGS_OFFSET = 6
const ENCRYPTED_FLAG = 1

const MAIN_PARTS = [
  { pattern: /^word\/document\d*\.xml$/i, contentType: DOCX },
  { pattern: /^ppt\/presentation\.xml$/i, contentType: PPTX },
  { pattern: /^xl\/workbook\.xml$/i, contentType: XLSX },
  { pattern: /^xl\/workbook\.bin$/i, contentType: XLSB },
  { pattern: /^META-INF\/container\.xml$/, contentType: EPUB },
]

const FORMATS_BY_TYPE = new Map<string, ZippedFormat | 'workbook'>([
  [DOCX, 'docx'],
  [PPTX, 'pptx'],
  [XLSX, 'workbook'],
  [XLSB, 'workbook'],
  [EPUB, 'epub'],
  [`${OPEN_DOCUMENT}.text`, 'odt'],
  [`${OPEN_DOCUMENT}.presentation`, 'odp'],
  [`${OPEN_DOCUMENT}.spreadsheet`, 'workbook'],
])

export function detectZipFormat(zip: Uint8Array): Format {
  if ((zip[FLAGS_OFFSET] ?? 0) & ENCRYPTED_FLAG) return createArchiveFormat(zip)
  const names = listParts(zip).map(({ name }) => name)
  const mainPart = MAIN_PARTS.find(({ pattern }) => names.some((name) => pattern.test(name)))
  const contentType =
    mainPart?.contentType ?? readMetadataPart(zip, 'mimetype').trim().replace('-template', '')
  const format = FORMATS_BY_TYPE.get(contentType)
  if (!format) {
    // The parts of another application's document, such as a Visio drawing, are not its text.
    const isDocument = contentType !== '' || names.includes('[Content_Types].xml')
    const error = createUnsupportedFormatError('a zip-based document of an unknown format')
    return isDocument ? createUnreadableFormat(ZIP, error) : createArchiveFormat(zip)
  }
  const readContent = async (): Promise<Content> =>
    format === 'workbook'
      ? (await import('./workbook.ts')).convertWorkbook(zip)
      : (await import('./document.ts')).readZippedDocument(zip, format)
  return { contentType, readContent }
}

const createArchiveFormat = (zip: Uint8Array): Format =>
  createContainerFormat(ZIP, async () =>
    (await import('../containers/zip-archive.ts')).openZipArchive(zip),
  )
