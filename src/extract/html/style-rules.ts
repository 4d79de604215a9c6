import type { Position } from '../rich-text/runs.ts'

/** The effects of CSS on what text means. */
export interface TextStyle {
  position?: Position
  font?: string
  isHidden?: boolean
  isStruck?: boolean
}

const DECLARATION = new RegExp(
  String.raw`(?:^|;)\s*(display|visibility|vertical-align|top|font-family|` +
    String.raw`text-decoration(?:-line)?)\s*:([^;]*)`,
  'gi',
)
const SIMPLE_SELECTOR = /^[a-z\d]*\.[\w-]+$/i

export function parseDeclarations(css: string): TextStyle {
  const style: TextStyle = {}
  const isRelative = /position\s*:\s*relative/i.test(css)
  for (const [, name = '', source = ''] of css.matchAll(DECLARATION)) {
    const property = name.toLowerCase()
    const value = source
      .replace(/!important|["']/g, '')
      .trim()
      .toLowerCase()
    if (property === 'display') style.isHidden ||= value === 'none'
    else if (property === 'visibility') style.isHidden ||= value === 'hidden'
    else if (property === 'font-family') style.font = value.split(',', 1)[0]
    else if (property.startsWith('text-decoration')) style.isStruck = value.includes('line-through')
    else if (value === 'super' || value === 'sub') style.position = `${value}script`
    else if (property === 'top') {
      const offset = isRelative ? Number.parseFloat(value) : 0
      if (offset) style.position ??= offset < 0 ? 'raised' : 'subscript'
    } else if (Number.parseFloat(value) > 0) style.position ??= 'raised'
  }
  return style
}

/** The unconditional CSS rules whose selector is one class, such as `.note` or `span.note`. */
export class StyleRules {
  readonly #styles = new Map<string, TextStyle>()
  /** The classes of any rule that displays an element, so that hiding them may not apply. */
  readonly #displayedClasses = new Set<string>()

  addStyleSheet(css: string): void {
    const selectors: string[] = []
    const source = css.replace(/\/\*.*?(?:\*\/|$)|<!--|-->/gs, '')
    for (const [, text = '', brace] of source.matchAll(/([^{}]*)([{}]|$)/g)) {
      if (brace === '{') selectors.push(text.slice(text.lastIndexOf(';') + 1))
      else this.#addRule(selectors.pop() ?? '', parseDeclarations(text), selectors.length > 0)
    }
  }

  resolveStyle(tagName: string, classAttribute: string): TextStyle {
    const style: TextStyle = {}
    if (this.#styles.size === 0) return style
    const classNames = classAttribute.split(/\s+/)
    for (const name of classNames) {
      Object.assign(style, this.#styles.get(`.${name}`), this.#styles.get(`${tagName}.${name}`))
    }
    if (classNames.some((name) => this.#displayedClasses.has(name))) style.isHidden = false
    return style
  }

  #addRule(selectorList: string, style: TextStyle, isConditional: boolean): void {
    if (Object.keys(style).length === 0) return
    if (style.isHidden === false) {
      for (const [, name = ''] of selectorList.matchAll(/\.((?:[\w-]|\\.)+)/g)) {
        this.#displayedClasses.add(name.replaceAll('\\', ''))
      }
    }
    for (const selector of isConditional
      ? []
      : selectorList.split(',').map((text) => text.trim())) {
      if (SIMPLE_SELECTOR.test(selector))
        this.#styles.set(selector, { ...this.#styles.get(selector), ...style })
    }
  }
}
