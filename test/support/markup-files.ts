import { strFromU8, unzipSync } from 'fflate'
import {
  buildDocx,
  buildOpenDocument,
  buildPptx,
  buildZip,
  renderRelationships,
  WORD_NAMESPACE,
} from './files.ts'

// Builders of files from fragments of their XML.

type Parts = Record<string, string | Uint8Array>

const RELATIONSHIP_NAMESPACE =
  'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'

/** `parts` are in `word/`, and have the relationship ids `rId1`, `rId2` and so on. */
export function buildDocxFromXml(body: string, parts: Parts = {}): Uint8Array {
  const entries = Object.entries(parts).map(([name, content]) => {
    const root = /^(styles|numbering|footnotes)\.xml$/.exec(name)?.[1]
    return [`word/${name}`, root ? `<w:${root} ${WORD_NAMESPACE}>${content}</w:${root}>` : content]
  })
  return buildZip({
    ...unzipSync(buildDocx([])),
    'word/document.xml':
      `<w:document ${WORD_NAMESPACE} ${RELATIONSHIP_NAMESPACE}><w:body>${body}</w:body>` +
      '</w:document>',
    'word/_rels/document.xml.rels': renderRelationships(
      Object.keys(parts).map((name) => [name.replace(/\..*/, ''), name]),
    ),
    ...Object.fromEntries(entries),
  })
}

/** Returns a presentation with one slide. */
export function buildPptxFromXml(shapes: string, attributes = '', parts: Parts = {}): Uint8Array {
  const file = unzipSync(buildPptx(['']))
  const name = 'ppt/slides/slide1.xml'
  const xml = strFromU8(file[name] as Uint8Array)
    .replace(/<p:sp>.*<\/p:sp>/, () => shapes)
    .replace('<p:sld ', `<p:sld ${attributes} `)
  return buildZip({ ...file, [name]: xml, ...parts })
}

/** `styles` maps each `FAMILY/NAME` to its properties element. */
export function buildStyledOdf(
  kind: 'text' | 'presentation',
  body: string,
  styles: Record<string, string> = {},
  parts: Parts = {},
): Uint8Array {
  const elements = Object.entries(styles).map(([id, properties]) => {
    const [family, name] = id.split('/')
    return `<style:style style:name="${name}" style:family="${family}">${properties}</style:style>`
  })
  const namespace = 'xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0"'
  const file = unzipSync(buildOpenDocument(kind, body))
  const xml = strFromU8(file['content.xml'] as Uint8Array).replace(
    '<office:body>',
    `<office:automatic-styles ${namespace}>${elements.join('')}</office:automatic-styles>$&`,
  )
  return buildZip({ ...file, 'content.xml': xml, ...parts })
}
