import { findElement, getAttribute, scanElements, scanTags, type Tag } from '../../../common/xml.ts'
import type { Position, RunFormat } from '../../rich-text/runs.ts'
import { StyleSheet } from '../style-sheet.ts'

/** The properties of a run, a paragraph or a style that the converter ignores or misreads. */
export interface WordProperties extends RunFormat {
  styleId?: string
  listId?: string
  listLevel?: number
}

export type WordStyles = StyleSheet<WordProperties>

/** In half-points. */
const MIN_RAISED_OFFSET = 4
const PROPERTY_NAMES =
  '[rp]Style|vertAlign|position|vanish|del|moveFrom|rFonts|numId|ilvl|[rp]PrChange'

/** Returns the `val` attribute of the first element `name` in `xml`. */
export const findValue = (xml: string, name: string): string | undefined =>
  getAttribute(findElement(xml, name), 'val')

/** Whether the Boolean property `tag` is present and true. */
export const isEnabled = (tag: Tag | undefined): boolean =>
  tag !== undefined && !/^(?:0|false|off)$/.test(getAttribute(tag, 'val') ?? '')

export function parseProperties(xml: string): WordProperties {
  const properties: WordProperties = {}
  for (const tag of scanTags(xml, PROPERTY_NAMES)) {
    // What follows is the formatting before a tracked change.
    if (tag.name.endsWith('Change')) break
    if (!tag.isStart) continue
    const value = getAttribute(tag, 'val')
    if (tag.name.endsWith('Style')) properties.styleId ??= value
    else if (tag.name === 'vertAlign' && /^su(?:per|b)script$|^baseline$/.test(value ?? '')) {
      if (value !== 'baseline' || !properties.position) properties.position = value as Position
    } else if (tag.name === 'position' && Number(value) >= MIN_RAISED_OFFSET) {
      properties.position ??= 'raised'
    } else if (tag.name === 'vanish') properties.isHidden = isEnabled(tag)
    else if (tag.name === 'del' || tag.name === 'moveFrom') properties.isDeleted = true
    else if (tag.name === 'numId') properties.listId = value
    else if (tag.name === 'ilvl') properties.listLevel = Number(value)
    else if (tag.name === 'rFonts') {
      const font = getAttribute(tag, 'asciiTheme') ?? getAttribute(tag, 'ascii')
      if (font) properties.font = font
    }
  }
  return properties
}

export function parseStyles(xml: string): WordStyles {
  const styles: WordStyles = new StyleSheet()
  for (const style of scanElements(xml, 'style')) {
    const { content } = style
    const id = getAttribute(style, 'styleId') ?? ''
    styles.addStyle(id, findValue(content, 'basedOn'), { ...parseProperties(content), styleId: id })
  }
  return styles
}
