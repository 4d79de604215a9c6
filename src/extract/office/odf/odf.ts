import { strToU8 } from 'fflate'
import { decodePart, type Parts } from '../../../common/zip-package.ts'
import type { Content } from '../../types.ts'
import { toMarkdown } from '../anydoc.ts'
import { appendSections } from '../sections.ts'
import { buildPresentation, type SlideDetails, splitSlides } from '../slides.ts'
import { buildDocumentZip } from '../zip.ts'
import { Numbering } from './numbering.ts'
import { prepareOdfPart } from './prepare.ts'
import { parseStyles } from './styles.ts'

export function convertOdp(parts: Parts): Content {
  const slides: SlideDetails[] = []
  return buildPresentation(splitSlides(convertBody(parts, 'odp', slides), slides))
}

/** The converter reads only the body, so the headers and footers are each converted as a body. */
export function convertOdt(parts: Parts): string {
  const body = convertBody(parts, 'odt', [])
  const xml = decodePart(parts, 'styles.xml')
  const styles = parseStyles(xml)
  const namespaces = /<office:document-styles\b([^<>]*)>/.exec(xml)?.[1] ?? ''
  const sections = {
    'Page headers': findPageRegions(xml, 'header'),
    'Page footers': findPageRegions(xml, 'footer'),
  }
  return appendSections(body, sections, (region) => {
    const content =
      `<office:document-content${namespaces}><office:body><office:text>${region}` +
      '</office:text></office:body></office:document-content>'
    const preparedXml = prepareOdfPart(content, { parts, styles, slides: [] })
    return toMarkdown(buildDocumentZip({ 'content.xml': strToU8(preparedXml) }), 'odt')
  })
}

function convertBody(parts: Parts, format: 'odt' | 'odp', slides: SlideDetails[]): string {
  const xml = decodePart(parts, 'content.xml')
  const stylesXml = decodePart(parts, 'styles.xml')
  const styles = parseStyles(stylesXml, xml)
  const numbering = format === 'odt' ? new Numbering(stylesXml, xml) : undefined
  parts['content.xml'] = strToU8(prepareOdfPart(xml, { parts, styles, numbering, slides }))
  return toMarkdown(buildDocumentZip(parts), format)
}

/** Returns the inner XML of each displayed `element`, and of its left- and first-page variants. */
function findPageRegions(styles: string, element: string): string[] {
  const name = `(?:style|loext):${element}(?:-left|-first)?`
  const region = new RegExp(`<${name}(\\s[^<>]*)?(?<!/)>(.*?)(?:</${name}>|$)`, 'gs')
  return Array.from(styles.matchAll(region)).flatMap(([, attributes = '', xml = '']) =>
    attributes.includes('style:display="false"') ? [] : xml,
  )
}
