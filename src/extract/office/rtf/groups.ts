/** Returns the content after `opening` of each outermost group that starts with it. */
export function findGroups(rtf: string, opening: RegExp): string[] {
  const groups: string[] = []
  let endIndex = 0
  for (const { 0: match, index } of rtf.matchAll(opening)) {
    if (index < endIndex) continue
    endIndex = findGroupEnd(rtf, index) ?? rtf.length
    groups.push(rtf.slice(index + match.length, endIndex))
  }
  return groups
}

/** Returns the index of the brace matching the one at `startIndex`. Skips escapes and raw bytes. */
export function findGroupEnd(rtf: string, startIndex: number): number | undefined {
  const tokens = /\\bin(\d+) ?|\\[\\{}]|[{}]/g
  tokens.lastIndex = startIndex
  let depth = 0
  for (let token = tokens.exec(rtf); token; token = tokens.exec(rtf)) {
    if (token[0] === '{') depth++
    else if (token[0] === '}' && --depth === 0) return token.index
    tokens.lastIndex += Number(token[1] ?? 0)
  }
  return undefined
}
