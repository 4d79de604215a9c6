import { createToolError } from './result.ts'

/** The arguments that cannot accompany each key. */
const CONFLICTS = {
  sql: ['outline', 'image', 'endPage'],
  outline: ['image', 'find', 'page', 'endPage'],
  image: ['find'],
}

/** Throws one `invalid_arguments` error that names every conflict among the arguments of a read. */
export function assertCompatibleArguments(args: Record<string, unknown>): void {
  // A model that must fill every argument sends false or an empty string for an absent one.
  const isSet = (name: string): boolean =>
    Boolean(typeof args[name] === 'string' ? args[name].trim() : args[name])
  const problems = Object.entries(CONFLICTS).flatMap(([name, others]) => {
    const conflicts = isSet(name) ? others.filter(isSet).map((other) => `'${other}'`) : []
    return conflicts.length ? `'${name}' cannot be combined with ${conflicts.join(' or ')}.` : []
  })
  const { page, endPage } = args as { page?: number; endPage?: number }
  if (endPage && !problems.length) {
    if (!page && !args.cursor) problems.push("'endPage' requires 'page'.")
    else if (page && endPage < page) problems.push(`'endPage' ${endPage} is before 'page' ${page}.`)
    else if (args.image && endPage !== page)
      problems.push("'image' returns one page, so it cannot be combined with 'endPage'.")
  }
  if (problems.length)
    throw createToolError('invalid_arguments', problems.join(' '), 'Correct this and call again.')
}
