import { Buffer } from 'node:buffer'

/** Text drawn at a position, in points from the bottom left. */
export type PositionedText = [x: number, y: number, text: string]

/** A page from content stream operators, which can use the fonts in `FONTS`. */
export interface DrawnPage {
  content: string
  /** Further entries of the page's dictionary, such as a crop box. */
  entries?: string
  /** The entries of each annotation's dictionary. A widget is also a field of the form. */
  annotations?: string[]
}

const LATIN_FONT = '/Subtype /Type1 /Encoding /WinAnsiEncoding /BaseFont'
const FONTS = {
  F: `${LATIN_FONT} /Helvetica`,
  Bold: `${LATIN_FONT} /Helvetica-Bold`,
  Symbol: '/Subtype /Type1 /BaseFont /Symbol',
  Dingbats: '/Subtype /Type1 /BaseFont /ZapfDingbats',
  Wingdings: '/Subtype /TrueType /Encoding /WinAnsiEncoding /BaseFont /Wingdings-Regular',
  // Its codes 1 to 3 are a bullet of its own, a Symbol bullet and a Wingdings check mark.
  OpenSymbol:
    '/Subtype /Type1 /BaseFont /BAAAAA+OpenSymbol /FirstChar 1 /Widths [500 500 500] ' +
    '/Encoding << /Differences [1 /uniE00B /uniF0B7 /uniF0FC] >>',
  // Its code 1 is the ligature ff, with the Unicode mapping that Quartz writes for it.
  ComputerModern:
    '/Subtype /Type1 /BaseFont /AAAAAN+CMR10 /Encoding << /Differences [1 /uni21B5] >> ' +
    '/FirstChar 1 /Widths [580]',
  // Its two-byte codes are glyph ids, with no Unicode mapping.
  Unmapped:
    '/Subtype /Type0 /BaseFont /Subset /Encoding /Identity-H /DescendantFonts [<< /Type /Font ' +
    '/Subtype /CIDFontType2 /BaseFont /Subset /DW 500 >>]',
}

/** Returns the operators that draw `text` at a position, in points from the bottom left. */
export const drawText = (
  x: number,
  y: number,
  text: string,
  font: keyof typeof FONTS = 'F',
  size = 10,
): string => `BT /${font} ${size} Tf ${x} ${y} Td ${encodeLiteral(text)} Tj ET\n`

interface PdfOptions {
  title?: string
  /** Form values by label, on the first page. */
  fields?: Record<string, string>
  /** A sticky note on the first page. */
  comment?: string
  /** Latin-1 content by file name, attached to the document. */
  attachments?: Record<string, string>
  /** The same, attached to the first page. */
  pageAttachments?: Record<string, string>
  /** Each can have one child. */
  bookmarks?: [title: string, page: number, childTitle?: string][]
  /** Marks the file as encrypted with an unknown password. */
  locked?: boolean
}

const IMAGE_OPERATORS = 'q 200 0 0 200 72 500 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q'

/** Each page is Latin-1 text, positioned text in drawing order, operators, or null for an image. */
export function buildPdf(
  pages: (string | PositionedText[] | DrawnPage | null)[],
  options: PdfOptions = {},
): Uint8Array {
  const objects = ['', '']
  const addObject = (body: string): string => `${objects.push(body)} 0 R`
  const fonts = Object.entries(FONTS)
    .map(([name, entries]) => `/${name} ${addObject(`<< /Type /Font ${entries} >>`)}`)
    .join(' ')
  const fields = Object.entries(options.fields ?? {}).map(([name, value]) =>
    addObject(
      '<< /Subtype /Widget /FT /Tx /Rect [72 72 272 92] ' +
        `/T ${encodeLiteral(name)} /V ${encodeLiteral(value)} >>`,
    ),
  )
  const notes = options.comment
    ? [
        addObject(
          `<< /Subtype /Text /Rect [9 9 29 29] /Contents ${encodeLiteral(options.comment)} >>`,
        ),
      ]
    : []
  const embedFile = ([name, data]: [string, string]): string => {
    const file = addObject(
      `<< /Type /EmbeddedFile /Length ${data.length} >>\nstream\n${data}\nendstream`,
    )
    return addObject(`<< /Type /Filespec /F ${encodeLiteral(name)} /EF << /F ${file} >> >>`)
  }
  for (const file of Object.entries(options.pageAttachments ?? {}))
    notes.push(addObject(`<< /Subtype /FileAttachment /Rect [9 9 29 29] /FS ${embedFile(file)} >>`))
  const embeddedFiles = Object.entries(options.attachments ?? {})
    .map((file) => `${encodeLiteral(file[0])} ${embedFile(file)}`)
    .join(' ')
  const nameTree = embeddedFiles && `/Names << /EmbeddedFiles << /Names [${embeddedFiles}] >> >>`
  const pageRefs = pages.map((page, index) => {
    const { content: drawing, entries = '', annotations: ownAnnotations = [] } = toDrawnPage(page)
    const contents = addObject(`<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`)
    const annotations = index === 0 ? [...fields, ...notes] : []
    for (const body of ownAnnotations) {
      const reference = addObject(`<< ${body} >>`)
      annotations.push(reference)
      if (body.includes('/Widget')) fields.push(reference)
    }
    return addObject(
      '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] ' +
        `/Resources << /Font << ${fonts} >> >> /Contents ${contents} ${entries} ` +
        `/Annots [${annotations.join(' ')}] >>`,
    )
  })
  const form = fields.length ? `/AcroForm << /Fields [${fields.join(' ')}] >>` : ''
  const firstBookmark = options.bookmarks?.reduceRight((next, [title, page, childTitle]) => {
    const destination = `/Dest [${pageRefs[page - 1]} /Fit]`
    const child =
      childTitle && addObject(`<< /Title ${encodeLiteral(childTitle)} ${destination} >>`)
    const target = child ? `/First ${child}` : destination
    return addObject(`<< /Title ${encodeLiteral(title)} ${target} ${next && `/Next ${next}`} >>`)
  }, '')
  const outline = firstBookmark ? `/Outlines << /First ${firstBookmark} >>` : ''
  objects[0] = `<< /Type /Catalog /Pages 2 0 R ${nameTree}${form}${outline} >>`
  objects[1] = `<< /Type /Pages /Count ${pageRefs.length} /Kids [${pageRefs.join(' ')}] >>`
  const key = `<${'ab'.repeat(32)}>`
  const info = options.title
    ? `/Info ${addObject(`<< /Title ${encodeLiteral(options.title)} >>`)}`
    : ''
  const encryption = options.locked
    ? `/Encrypt ${addObject(`<< /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >>`)}`
    : ''
  return serializePdf(objects, `${info} ${encryption}`)
}

function toDrawnPage(page: string | PositionedText[] | DrawnPage | null): DrawnPage {
  if (page === null) return { content: IMAGE_OPERATORS }
  if (typeof page === 'string') {
    return toDrawnPage(page.split('\n').map((line, i): PositionedText => [72, 740 - 14 * i, line]))
  }
  return Array.isArray(page) ? { content: page.map((run) => drawText(...run)).join('') } : page
}

function encodeLiteral(text: string): string {
  return `(${text.replace(/[\\()]/g, '\\$&')})`
}

function serializePdf(objects: string[], trailer: string): Uint8Array {
  let body = '%PDF-1.7\n'
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, '0')} 00000 n \n`
    body += `${index + 1} 0 obj\n${object}\nendobj\n`
  }
  const end =
    `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${trailer} >>\n` +
    `startxref\n${body.length}\n%%EOF\n`
  return Uint8Array.from(Buffer.from(body + table + end, 'latin1'))
}
