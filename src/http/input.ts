import { z } from 'zod'
import { ApiError } from '../common/errors.ts'
import { describeIssues, PARSE_OPTIONS } from '../common/validation.ts'

/** Validates `input`, or throws `invalid_request`. `name` prefixes the path of each issue. */
export function parseInput<Value>(schema: z.ZodType<Value>, input: unknown, name?: string): Value {
  const parsed = schema.safeParse(input, PARSE_OPTIONS)
  if (parsed.success) return parsed.data
  const validKeys = schema instanceof z.ZodObject ? Object.keys(schema.shape) : undefined
  const issues = describeIssues(parsed.error, validKeys, name ? [name] : [])
  throw new ApiError('invalid_request', issues.join(' '), { problems: issues })
}
