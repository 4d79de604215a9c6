import { z } from 'zod'
import { ApiError } from '../../common/errors.ts'
import { generateId } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import { describeIssues, PARSE_OPTIONS } from '../../common/validation.ts'
import { toAttributeKey } from '../../schema/property-versions.ts'
import { getNodeType, type NodeType } from '../../schema/schema.ts'
import type { NodeHead } from '../../schema/types.ts'
import { listVisibleAttributes } from '../../storage/nodes/attributes.ts'
import { loadVisibleItems } from '../../storage/query/items.ts'
import { scalarSchema } from '../../wire/primitives.ts'
import { createToolError, type NodeName, ToolError } from '../result.ts'
import { requireWriteContext, type ToolContext, type WriteContext } from '../tool.ts'
import { assertWritableType, CREATOR, type CreateOptions } from './create-options.ts'
import { deleteNode } from './delete.ts'
import {
  buildValueSchema,
  getWritableProperties,
  isLink,
  restrictProperties,
} from './properties.ts'
import { NOT_SAVED, type SaveOptions, type SaveRequest, saveNode } from './save-node.ts'

/** For a type that the tool's `create` omits: the new node is private to its creator. */
const DEFAULT_CREATE_OPTIONS: CreateOptions = { by: ['everyone'], viewers: [], editors: [CREATOR] }

/** Replaces each node in the value of a link with its id. */
const toIds = (value: unknown): unknown =>
  Array.isArray(value) ? value.map(toIds) : ((value as Partial<NodeHead> | null)?.id ?? value)

/** Runs the writes of one call of a custom tool, one at a time, and audits each. */
export class ScopeWriter {
  readonly #context: ToolContext
  readonly #createOptions: Map<string, CreateOptions>
  readonly #pendingWrites = new Set<Promise<unknown>>()
  #queueTail: Promise<unknown> = Promise.resolve()
  #requestedCount = 0
  #savedCount = 0
  #state: 'running' | 'returned' | 'failed' = 'running'

  constructor(context: ToolContext, createOptions: Map<string, CreateOptions>) {
    this.#context = context
    this.#createOptions = createOptions
  }

  /** Creates a node if `id` is undefined. */
  saveNode(typeName: string, id: string | undefined, values: object): Promise<NodeHead> {
    const { graph } = this.#context
    const type = getNodeType(graph.schema, typeName)
    assertWritableType(type)
    const create = this.#createOptions.get(typeName) ?? DEFAULT_CREATE_OPTIONS
    // The write runs later, and the caller may reuse its object.
    const input = { ...values }
    return this.#enqueueWrite(async () => {
      const action = id === undefined ? 'create_node' : 'update_node'
      const savedId = await this.#auditWrite(action, async (context) => {
        const writable = [...getWritableProperties(type).values()]
        const properties = restrictProperties(writable, graph.hydrator.teams)
        const options = { type, properties, create }
        return saveNode(context, options, { ...(await this.#parseValues(options, input)), id })
      })
      const [item] = await loadVisibleItems(graph, [savedId])
      if (item) return { ...item.reveal(), key: item.key }
      graph.hydrator.hasEmptyResult = true
      throw createToolError('not_found', 'Access to the saved record changed during the call.')
    })
  }

  deleteNode(typeName: string, id: string, unlessLinked: boolean): Promise<NodeName> {
    const type = getNodeType(this.#context.graph.schema, typeName)
    return this.#enqueueWrite(() =>
      this.#auditWrite('delete_node', (context) => deleteNode(context, type, id, unlessLinked)),
    )
  }

  /**
   * Runs the tool's `handler`, and waits for the writes that it did not await. If it fails after a
   * write, the error says so, because the model would otherwise repeat the call.
   */
  async runHandler<Result>(handler: () => Promise<Result>): Promise<Result> {
    try {
      const result = await handler()
      this.#state = 'returned'
      await Promise.all(this.#pendingWrites)
      return result
    } catch (error) {
      this.#state = 'failed'
      await this.#queueTail
      const isAccessError = error instanceof ApiError && [401, 403].includes(error.status)
      throw this.#savedCount && !isAccessError ? this.#createPartialError(error) : error
    }
  }

  #enqueueWrite<Result>(operation: () => Promise<Result>): Promise<Result> {
    if (this.#state !== 'running')
      throw new TypeError("A write must start before the tool's 'run' returns.")
    if (++this.#requestedCount > LIMITS.writesPerCall) {
      throw createToolError(
        'invalid_arguments',
        `One call makes at most ${LIMITS.writesPerCall} changes. Make fewer in each call.`,
      )
    }
    const write = this.#queueTail.then(operation)
    const removeWrite = (): boolean => this.#pendingWrites.delete(write)
    this.#pendingWrites.add(write)
    this.#queueTail = write.then(removeWrite, removeWrite)
    return write
  }

  /** After an error other than a `ToolError`, the outcome is unknown, and the entry stays open. */
  async #auditWrite<Result>(
    action: string,
    operation: (context: ToolContext) => Promise<Result>,
  ): Promise<Result> {
    const callWrite = requireWriteContext(this.#context)
    let finishEntry: ReturnType<WriteContext['beginAuditEntry']> | undefined
    const recordIntent = (target?: string): void => {
      if (this.#state === 'failed')
        throw new Error('The tool failed, so its queued write is cancelled.')
      finishEntry = callWrite.beginAuditEntry(action, target)
    }
    const write = { ...callWrite, nodeKey: generateId(), recordIntent }
    const context: ToolContext = { ...this.#context, target: undefined, reason: undefined, write }
    try {
      const result = await operation(context)
      this.#savedCount++
      finishEntry?.('ok')
      return result
    } catch (error) {
      if (error instanceof ToolError) {
        finishEntry ??= callWrite.beginAuditEntry(action, context.target)
        finishEntry(error.code, context.reason ?? error.code)
      }
      throw error
    }
  }

  /** A restricted field or attribute is an unknown name to a user outside its team. */
  async #parseValues(
    { type, properties }: SaveOptions,
    input: Record<string, unknown>,
  ): Promise<SaveRequest> {
    const schemas: Record<string, z.ZodType> = {}
    for (const property of properties) {
      const schema = buildValueSchema(property).nullish()
      schemas[property.name] = isLink(property) ? z.preprocess(toIds, schema).optional() : schema
    }
    if (input.attributes) schemas.attributes = await this.#buildAttributesSchema(type)
    const { data, error } = z.strictObject(schemas).safeParse(omitUndefined(input), PARSE_OPTIONS)
    if (error) {
      // The error names each invalid field and attribute, which can be restricted.
      const propertyKeys = error.issues.flatMap(({ path: [name, attribute] }) => {
        if (name === 'attributes' && attribute) return toAttributeKey(String(attribute))
        return type.fields.get(String(name))?.name ?? []
      })
      this.#context.graph.hydrator.provenance.recordProperties(type.name, propertyKeys)
      throw createToolError('invalid_arguments', ...describeIssues(error), NOT_SAVED)
    }
    const { attributes = {}, ...values } = data
    return { values, attributes: attributes as SaveRequest['attributes'] }
  }

  async #buildAttributesSchema(type: NodeType): Promise<z.ZodType> {
    const definitions = type.attributes ? await listVisibleAttributes(this.#context.graph) : []
    const entries = definitions
      .filter((definition) => definition.type === type.name)
      .map(({ name }) => [name, scalarSchema.nullish()])
    return z.preprocess(omitUndefined, z.strictObject(Object.fromEntries(entries)))
  }

  #createPartialError(error: unknown): ToolError {
    const isExpected = error instanceof ToolError || error instanceof ApiError
    if (!isExpected) this.#context.log.error('A tool threw after a write', { error })
    this.#context.reason = isExpected ? error.code : 'threw'
    return createToolError(
      'partly_saved',
      `This call failed after saving ${formatCountWithNoun(this.#savedCount, 'change')}.`,
      'Do not repeat it. Check the records, and tell the user.',
      ...(isExpected ? [`The failure: ${error.message.replace(` ${NOT_SAVED}`, '')}`] : []),
    )
  }
}

/** The copy has no prototype, so a name such as 'toString' is absent unless it is set. */
const omitUndefined = (values: object): object =>
  Object.setPrototypeOf(
    Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)),
    null,
  )
