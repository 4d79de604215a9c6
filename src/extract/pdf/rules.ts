import { findPartitionIndex } from './arrays.ts'

/** Rules closer than this, in points, are parts of one line. */
const MERGE_TOLERANCE = 1.2

/** A drawn line. `position` is y for a horizontal rule and x for a vertical one. */
export interface Rule {
  position: number
  start: number
  end: number
}

/** Each list is sorted by position. */
export interface Rules {
  horizontal: Rule[]
  vertical: Rule[]
}

/** Joins collinear rules that touch, as the borders of adjacent cells do, and sorts them. */
export function mergeRules(rules: Rule[]): Rule[] {
  let position = Number.NEGATIVE_INFINITY
  const snappedRules = rules
    .toSorted((left, right) => left.position - right.position)
    .map((rule) => {
      if (rule.position - position > MERGE_TOLERANCE) position = rule.position
      return { position, start: rule.start, end: rule.end }
    })
    .sort((left, right) => left.position - right.position || left.start - right.start)
  const mergedRules: Rule[] = []
  for (const rule of snappedRules) {
    const previous = mergedRules.at(-1)
    if (previous?.position === rule.position && rule.start - previous.end <= MERGE_TOLERANCE) {
      previous.end = Math.max(previous.end, rule.end)
    } else mergedRules.push(rule)
  }
  return mergedRules
}

/** Returns the sorted `rules` whose position is from `minimum` to `maximum`. */
export function findRulesBetween(rules: Rule[], minimum: number, maximum: number): Rule[] {
  return rules.slice(
    findPartitionIndex(rules, ({ position }) => position < minimum),
    findPartitionIndex(rules, ({ position }) => position <= maximum),
  )
}

/** Returns the first rule from `minimum` to `maximum` that passes the coordinate `crossing`. */
export function findCrossingRule(
  rules: Rule[],
  minimum: number,
  maximum: number,
  crossing: number,
): Rule | undefined {
  let index = findPartitionIndex(rules, ({ position }) => position < minimum)
  for (let rule = rules[index]; rule && rule.position <= maximum; rule = rules[++index]) {
    if (rule.start <= crossing && crossing <= rule.end) return rule
  }
  return undefined
}
