import type { Tool } from './tool.ts'

/**
 * Returns the one of `tools` that can read a visible node now: `consult` if it is attached, and
 * otherwise a get tool, preferably one that every user has.
 */
export function selectReadingTool(
  tools: Tool[],
  type: string,
  isAttached: boolean,
): Tool | undefined {
  const usable = tools.filter(
    ({ name, readableTypes }) => readableTypes?.has(type) && (isAttached || name !== 'consult'),
  )
  return usable.find(({ team }) => !team) ?? usable[0]
}
