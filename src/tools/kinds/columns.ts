import { DefinitionError } from '../../common/validation.ts'
import { listInnerLinks, type PropertyPath, resolvePath } from '../../schema/property-path.ts'
import { createPlan, type QueryPlan } from '../../schema/query-plan.ts'
import type { NodeType } from '../../schema/schema.ts'

const MAX_SHOWN_TARGETS = 10

/** Resolves `show`. Only the last name of a path can be a list, so a value is at most one list. */
export function parseColumns(type: NodeType, names: string[]): PropertyPath[] {
  return [...new Set(names)].map((name) => {
    const path = resolvePath(type, name)
    const listLink = listInnerLinks(path).find((link) => link.many)
    if (!listLink) return path
    throw new DefinitionError(`'show' cannot have '${name}', because '${listLink.name}' is a list.`)
  })
}

/** Returns the `select` and `includes` that load `columns`, and each node's title. */
export function planColumns(
  type: NodeType,
  columns: PropertyPath[],
): Pick<QueryPlan, 'select' | 'includes'> {
  const select = new Set([type.title])
  const includes: QueryPlan['includes'] = []
  for (const [link, paths] of Map.groupBy(columns, ({ links }) => links[0])) {
    if (link) {
      const remainders = paths.map((path) => ({ ...path, links: path.links.slice(1) }))
      const plan = {
        ...createPlan(link.target, { kind: 'parent', link }),
        ...planColumns(link.target, remainders),
      }
      includes.push({ link, plan, take: link.many ? MAX_SHOWN_TARGETS : 1 })
    } else for (const { column } of paths) if (typeof column === 'object') select.add(column)
  }
  return { select: [...select], includes }
}
