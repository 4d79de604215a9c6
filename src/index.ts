export { z } from 'zod'
export { nodeId } from './common/ids.ts'
export type { Logger } from './common/logger.ts'
export { reverse, visibleTo } from './schema/definition.ts'
export type { NodeHead, Taken } from './schema/types.ts'
export { idArgument } from './tools/arguments.ts'
export { defineGraph } from './tools/define-graph.ts'
export type {
  Demo,
  ReaderDefinition,
  ToolDefinition,
  WorkspaceDefinition,
} from './tools/definitions.ts'
export type { Graph } from './tools/graph.ts'
export type { LongText } from './tools/pagination/long-text.ts'
export type { Query } from './tools/query.ts'
export { fail, nameOnly, noData, type ResultOptions, success } from './tools/result.ts'
export type { Scope } from './tools/scope.ts'
export type { SqlRows } from './tools/tables.ts'
export type { WriteScope } from './tools/write-scope.ts'
export type { NodeInput } from './wire/nodes.ts'
