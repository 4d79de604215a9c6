import { z } from 'zod'
import { DefinitionError, parseOptions } from '../../common/validation.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import { cursorArgumentSchema } from '../arguments.ts'
import {
  buildContinuationHint,
  hashToolArguments,
  parsePageRequest,
} from '../pagination/page-cursor.ts'
import { paginateResult } from '../pagination/paginate-result.ts'
import { createToolError, toSuccess } from '../result.ts'
import { handlerSchema, Scope } from '../scope.ts'
import type { Tool, ToolOutput } from '../tool.ts'
import { WriteScope } from '../write-scope.ts'
import { assertWritableType, createOptionsSchema, validateCreateOptions } from './create-options.ts'
import { toolNameSchema, toolOptionsSchema, toWords } from './options.ts'
import { ScopeWriter } from './scope-writer.ts'

const customOptionsSchema = toolOptionsSchema.extend({
  name: toolNameSchema,
  input: z.instanceof(z.ZodObject, { error: 'must be z.object({ … })' }).default(z.object({})),
  writes: z.boolean().default(false),
  create: z.record(z.string(), createOptionsSchema).default({}),
  run: handlerSchema,
})

export function createCustomTool(schema: Schema, options: unknown): Tool {
  const { input, run, create, ...common } = parseOptions(customOptionsSchema, options)
  const { name, writes } = common
  if ('cursor' in input.shape)
    throw new DefinitionError("The argument 'cursor' is reserved for pagination.")
  const createOptions = new Map(Object.entries(create))
  for (const [typeName, typeOptions] of createOptions) {
    if (!writes) throw new DefinitionError("'create' needs 'writes: true'.")
    assertWritableType(getNodeType(schema, typeName))
    validateCreateOptions(schema, typeOptions)
  }
  return {
    ...common,
    label: `Running ${toWords(name)}`,
    input: (writes ? input : input.safeExtend({ cursor: cursorArgumentSchema })).strict(),
    async run({ cursor: encodedCursor, ...args }, context) {
      // The author's arguments can include a `page` or `find` with another meaning.
      const cursor = parsePageRequest(hashToolArguments(name, args), {
        cursor: encodedCursor as string | undefined,
      })
      // The author's code can have side effects before its first query checks the user.
      await context.graph.assertUserEnabled()
      // The runtime cannot determine what that code did before an interruption.
      if (context.write?.wasInterrupted) {
        throw createToolError(
          'interrupted',
          'This call was interrupted, and may or may not have taken effect.',
          'Do not repeat it. Check the outcome, or tell the user.',
        )
      }
      context.write?.recordIntent(context.target)
      const runWithScope = async (scope: Parameters<typeof run>[1]): Promise<ToolOutput> => {
        const output = toSuccess(await run(args, scope))
        const continuationHint = writes ? undefined : buildContinuationHint(name)
        const { result } = await paginateResult(context, output, { cursor, continuationHint })
        const { history, historyKey } = output.options
        return { result, history, historyKey }
      }
      if (!writes) return runWithScope(new Scope(context))
      const writer = new ScopeWriter(context, createOptions)
      return writer.runHandler(() => runWithScope(new WriteScope(context, writer)))
    },
  }
}
