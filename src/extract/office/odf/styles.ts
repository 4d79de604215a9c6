import { findElement, getAttribute, scanElements } from '../../../common/xml.ts'
import type { Position, RunFormat } from '../../rich-text/runs.ts'
import { StyleSheet } from '../style-sheet.ts'

/** A style's id is its family and its name, as in `text/T1`. */
export type OdfStyles = StyleSheet<RunFormat>

/** A style in a later one of `xmlParts` replaces an earlier one with the same id. */
export function parseStyles(...xmlParts: string[]): OdfStyles {
  const styles: OdfStyles = new StyleSheet()
  const fontFamilies = new Map<string | undefined, string | undefined>()
  for (const xml of xmlParts) {
    for (const element of scanElements(xml, 'font-face|style')) {
      const name = getAttribute(element, 'name')
      if (element.name === 'font-face') {
        fontFamilies.set(name, getAttribute(element, 'font-family'))
        continue
      }
      const text = findElement(element.content, 'text-properties')
      const fontName = getAttribute(text, 'font-name')
      const font = fontFamilies.get(fontName) ?? fontName ?? getAttribute(text, 'font-family')
      const position = getAttribute(text, 'text-position')
      const visibility =
        getAttribute(text, 'display') ??
        getAttribute(findElement(element.content, 'drawing-page-properties'), 'visibility')
      const family = getAttribute(element, 'family')
      styles.addStyle(
        `${family}/${name}`,
        `${family}/${getAttribute(element, 'parent-style-name')}`,
        {
          ...(font && { font: font.replaceAll("'", '') }),
          ...(position && { position: parsePosition(position) }),
          ...(visibility && { isHidden: visibility === 'none' || visibility === 'hidden' }),
        },
      )
    }
  }
  return styles
}

/** `value` is an offset and an optional font size, such as `super 58%` or `-33% 100%`. */
function parsePosition(value: string): Position {
  const offset = Number.parseFloat(value)
  if (value.startsWith('super')) return 'superscript'
  if (value.endsWith(' 100%') && !value.startsWith('sub')) return offset > 0 ? 'raised' : 'baseline'
  if (value.startsWith('sub') || offset < 0) return 'subscript'
  return offset > 0 ? 'superscript' : 'baseline'
}
