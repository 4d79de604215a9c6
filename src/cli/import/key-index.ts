import { DatabaseSync, type StatementSync } from 'node:sqlite'
import type { FieldValue } from '../../schema/schema.ts'
import { type DirectGrants, NO_GRANTS } from '../../storage/access/acls.ts'
import type { ImportOutcome, RowGrants } from '../../wire/imports.ts'
import type { Scalar } from '../../wire/primitives.ts'

export interface ImportedNode extends Partial<DirectGrants> {
  type: string
  key: string
  fields?: Record<string, FieldValue | null>
  links?: Record<string, string[]>
  attributes?: Record<string, Scalar | null>
  timestamp?: string
  digest?: string
}

export interface InputNode {
  /** Such as `line 12`, or a document's path. */
  location: string
  node: ImportedNode
}

/** A parent whose content is written and whose grants are pending. */
interface DeferredParent extends InputNode {
  contentOutcome: ImportOutcome
}

interface KeyEntry {
  /** The first row with the key. */
  location: string
  /** A later row with the same key and other values. */
  conflictingLocation: string | null
}

/** The target of a link or a parent, and the first row that references it. */
interface Reference {
  type: string
  key: string
  location: string
}

// A longer list could exceed the request size limit, and is far over the grant limit of a node.
const MAX_GRANTS_LENGTH = 1_000_000

const CREATE_TABLES_SQL = `
  CREATE TABLE input_keys (key TEXT PRIMARY KEY, digest, location, conflictingLocation)
    WITHOUT ROWID;
  CREATE TABLE targets (type TEXT, key TEXT, location, PRIMARY KEY (type, key)) WITHOUT ROWID;
  CREATE TABLE stale_keys (key TEXT);
  CREATE TABLE grants (json TEXT);
  CREATE TABLE revoked_keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE parents (key TEXT PRIMARY KEY, deferred TEXT) WITHOUT ROWID;
  BEGIN`

const RECORD_KEY_SQL = `INSERT INTO input_keys VALUES (?, ?, ?, NULL)
  ON CONFLICT DO UPDATE SET conflictingLocation = excluded.location
  WHERE digest != excluded.digest AND conflictingLocation IS NULL`

/** The keys of one input, in a temporary database on disk, so that memory use is constant. */
export class ImportKeyIndex implements Disposable {
  readonly #database = new DatabaseSync('')
  readonly #statements = new Map<string, StatementSync>()

  constructor() {
    this.#database.exec(CREATE_TABLES_SQL)
  }

  recordKey(key: string, location: string, contentDigest = ''): void {
    this.#getStatement(RECORD_KEY_SQL).run(key, contentDigest, location)
  }

  findKey(key: string): KeyEntry | undefined {
    const sql = 'SELECT location, conflictingLocation FROM input_keys WHERE key = ?'
    return this.#getStatement(sql).get(key) as KeyEntry | undefined
  }

  countKeys(): number {
    return Number(this.#getStatement('SELECT count(*) AS count FROM input_keys').get()?.count)
  }

  addReference({ type, key, location }: Reference): void {
    this.#getStatement('INSERT OR IGNORE INTO targets VALUES (?, ?, ?)').run(type, key, location)
  }

  listReferences(): IteratorObject<Reference> {
    return this.#listRows('SELECT * FROM targets')
  }

  /** Records the grants that the input states for a key, whether or not its row is valid. */
  addGrants({ type, key, viewers, editors, parent }: ImportedNode): void {
    const json = JSON.stringify({ key, viewers, editors, parent })
    const boundedJson =
      json.length > MAX_GRANTS_LENGTH ? JSON.stringify({ key, ...NO_GRANTS }) : json
    this.#getStatement('INSERT INTO grants VALUES (?)').run(boundedJson)
    if (parent?.type === type)
      this.#getStatement('INSERT OR IGNORE INTO parents VALUES (?, NULL)').run(parent.key)
  }

  listGrants(): IteratorObject<RowGrants> {
    return this.#listValues('SELECT json AS value FROM grants').map((json) => JSON.parse(json))
  }

  markRevoked(key: string): void {
    this.#getStatement('INSERT OR IGNORE INTO revoked_keys VALUES (?)').run(key)
  }

  /** Returns true if `key` was marked. */
  unmarkRevoked(key: string): boolean {
    return this.#getStatement('DELETE FROM revoked_keys WHERE key = ?').run(key).changes > 0
  }

  listRevokedKeys(): IteratorObject<string> {
    return this.#listValues('SELECT key AS value FROM revoked_keys')
  }

  /** Returns true if a node of this input inherits from `key`. */
  isParent(key: string): boolean {
    return this.#getStatement('SELECT 1 FROM parents WHERE key = ?').get(key) !== undefined
  }

  deferParent(parent: DeferredParent): void {
    const sql = 'UPDATE parents SET deferred = ? WHERE key = ?'
    this.#getStatement(sql).run(JSON.stringify(parent), parent.node.key)
  }

  listDeferredParents(): IteratorObject<DeferredParent> {
    const sql = 'SELECT deferred AS value FROM parents WHERE deferred IS NOT NULL'
    return this.#listValues(sql).map((json) => JSON.parse(json))
  }

  /** Records a stored key that the input lacks. */
  markStale(key: string): void {
    this.#getStatement('INSERT INTO stale_keys VALUES (?)').run(key)
  }

  listStaleKeys(): IteratorObject<string> {
    return this.#listValues('SELECT key AS value FROM stale_keys')
  }

  [Symbol.dispose](): void {
    this.#database.close()
  }

  #listValues(sql: string): IteratorObject<string> {
    return this.#listRows<{ value: string }>(sql).map(({ value }) => value)
  }

  #listRows<Row>(sql: string): IteratorObject<Row> {
    return Iterator.from(this.#getStatement(sql).iterate() as Iterator<Row>)
  }

  #getStatement(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.#database.prepare(sql))
  }
}
