import { Parser } from 'htmlparser2'
import { imageDimensionsFromData } from 'image-dimensions'

/** In displayed pixels. A screenshot with legible sentences is wider or taller. */
const MAX_LOGO_SIDE = 360
const LOGO_NAME = /(?<![a-z])(?:logo|banner|icon)s?(?![a-z])/i

/** The `img` element that displays an attachment. */
export interface ImageUsage {
  width?: number
  /** Whether it is inside a hyperlink, as advertising banners are. */
  isLinked: boolean
}

/** Returns how `html` displays each attachment, by content id. */
export function findImageUsages(html: string): Map<string, ImageUsage> {
  const usages = new Map<string, ImageUsage>()
  let isLinked = false
  new Parser({
    onopentag(tag, { src = '', href = '', width = '', style = '' }) {
      if (tag === 'a') isLinked = /^https?:/i.test(href)
      if (tag !== 'img' || !/^cid:/i.test(src)) return
      const pixels = Number(/(?<!-)width:\s*(\d+)px/.exec(style)?.[1] ?? width)
      usages.set(src.slice('cid:'.length), { width: pixels || undefined, isLinked })
    },
    onclosetag(tag) {
      if (tag === 'a') isLinked = false
    },
  }).end(html)
  return usages
}

/** Whether a picture in a message's body is decoration, such as the logo of a signature. */
export function isLogo(name: string, bytes: Uint8Array, usage?: ImageUsage): boolean {
  const size = imageDimensionsFromData(bytes)
  if (!size) return false
  const scale = (usage?.width ?? size.width) / size.width
  const isSmall = Math.max(size.width, size.height) * scale <= MAX_LOGO_SIDE
  const isLinkedBanner = Boolean(usage?.isLinked) && size.height * scale <= MAX_LOGO_SIDE
  return isSmall || isLinkedBanner || LOGO_NAME.test(name)
}
