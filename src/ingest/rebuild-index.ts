// Replaces the rows of the search index in place, so that search keeps answering meanwhile. Writes
// during the rebuild index their own rows with the current version.
import type { TaskHandler } from '../background/runner.ts'
import type { Passage } from '../common/text/passages.ts'
import { isFieldKey } from '../schema/property-versions.ts'
import type { FieldValue, Schema } from '../schema/schema.ts'
import {
  buildIndexVersionUpdate,
  INDEX_VERSION,
  IS_INDEX_OUTDATED_SQL,
} from '../search/index-version.ts'
import { buildPassageIndexInserts, generateIndexUpdates } from '../search/indexer.ts'
import { createStatement, type Database } from '../storage/database.ts'
import {
  buildVersionChecks,
  retryOnWriteConflict,
  type StoredNode,
} from '../storage/nodes/stored-nodes.ts'
import { buildFileCheck } from './files/discard-files.ts'

/** Nodes come first, then passages. Each position is that of the last row that was indexed. */
interface RebuildState {
  /** A rebuild that another version began must start again. */
  version: number
  rowId: number
  passage: [fileId: number, sequence: number]
  completed: number
  total: number
}

interface NodeRow extends Pick<StoredNode, 'id' | 'type' | 'rowId' | 'writeCount'> {
  fields: Record<string, FieldValue>
}

type PassageRow = [fileId: number, sequence: number, passage: Passage]

// A step holds D1 for about a tenth of a second.
const ROWS_PER_STEP = 500
const FIELD_BYTES_PER_STEP = 1_000_000

const COUNT_ROWS_SQL = `
  SELECT (SELECT count(*) FROM nodes) + (SELECT total(details ->> 'passages') FROM files) AS data`

const SELECT_NODES_SQL = `
  SELECT json_object('id', a.id, 'type', a.type, 'rowId', a.n, 'writeCount', a.writes,
    'fields', json(a.fields)) AS data
  FROM (
    SELECT n, sum(bytes) OVER (ORDER BY n) - bytes AS preceding_bytes
    FROM (SELECT n, octet_length(fields) AS bytes FROM nodes WHERE n > ? ORDER BY n
      LIMIT ${ROWS_PER_STEP})) batch
  CROSS JOIN nodes a USING (n) WHERE preceding_bytes < ${FIELD_BYTES_PER_STEP} ORDER BY n`

// A file whose deletion has begun has the creation time 0.
const SELECT_PASSAGES_SQL = `
  SELECT json_array(p.file, p.seq, json(p.passage)) AS data
  FROM passages p CROSS JOIN files f USING (file)
  WHERE (p.file, p.seq) > (?, ?) AND f.created ORDER BY p.file, p.seq LIMIT ${ROWS_PER_STEP}`

export const rebuildIndexHandler: TaskHandler<RebuildState> = {
  kind: 'search-index',
  isRequired: (database) => database.hasRows(`WHERE ${IS_INDEX_OUTDATED_SQL}`),
  async runStep(task, { database, schema }) {
    const previous =
      task.state?.version === INDEX_VERSION ? task.state : await createInitialState(database)
    const state = await retryOnWriteConflict(
      async () =>
        (await indexNodes(database, schema, previous)) ?? indexPassages(database, previous),
    )
    if (state)
      return { state, completed: Math.min(state.completed, state.total), total: state.total }
    await database.write([buildIndexVersionUpdate()])
  },
}

async function createInitialState(database: Database): Promise<RebuildState> {
  const [total = 0] = await database.read<number>(createStatement(COUNT_ROWS_SQL))
  return { version: INDEX_VERSION, rowId: 0, passage: [0, 0], completed: 0, total }
}

/** Indexes every stored field, because one that the schema has dropped can be declared again. */
async function indexNodes(
  database: Database,
  schema: Schema,
  state: RebuildState,
): Promise<RebuildState | undefined> {
  const nodes = await database.read<NodeRow>(createStatement(SELECT_NODES_SQL, state.rowId))
  const lastNode = nodes.at(-1)
  if (!lastNode) return undefined
  const changes = nodes.flatMap(({ id, type: typeName, fields }) => {
    const type = schema.types.get(typeName) ?? { name: typeName }
    const entries = Object.entries(fields).filter(([name]) => isFieldKey(name))
    return entries.map(([name, value]) => ({ id, type, name, value, wasIndexed: true }))
  })
  const nodesById = new Map(nodes.map((node) => [node.id, node]))
  await database.write([
    ...buildVersionChecks([...nodesById.keys()], nodesById),
    ...generateIndexUpdates(changes),
  ])
  return { ...state, rowId: lastNode.rowId, completed: state.completed + nodes.length }
}

async function indexPassages(
  database: Database,
  state: RebuildState,
): Promise<RebuildState | undefined> {
  const rows = await database.read<PassageRow>(
    createStatement(SELECT_PASSAGES_SQL, ...state.passage),
  )
  const lastRow = rows.at(-1)
  if (!lastRow) return undefined
  const statements = [...Map.groupBy(rows, ([fileId]) => fileId)].flatMap(([fileId, fileRows]) => [
    buildFileCheck(fileId),
    ...buildPassageIndexInserts(
      fileId,
      fileRows.map(([, sequence, passage]) => [sequence, passage]),
    ),
  ])
  await database.write(statements)
  const [fileId, sequence] = lastRow
  return { ...state, passage: [fileId, sequence], completed: state.completed + rows.length }
}
