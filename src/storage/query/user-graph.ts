import type { Caller } from '../../common/caller.ts'
import { ApiError } from '../../common/errors.ts'
import { toUserSubject } from '../../common/subjects.ts'
import { createPlan, type Include } from '../../schema/query-plan.ts'
import type { Schema } from '../../schema/schema.ts'
import type { Taken } from '../../schema/types.ts'
import { type Database, RowTooLargeError, type SqlValue } from '../database.ts'
import { type AnyNode, NodeHydrator } from './node-hydrator.ts'
import {
  compileSelection,
  decodeNodeRow,
  type EncodedNodeRow,
  type NodeRow,
  type Selection,
} from './selection.ts'
import { type CompiledQuery, SqlBuilder, type UserStatusRow } from './sql-builder.ts'

/** The values of a query's named parameters. An omitted one is 0. */
type Bindings = Record<string, SqlValue>

const REVOKED_TOKEN_MESSAGE = 'This token has been revoked. Get a new one.'
const UNDATED_TOKEN_MESSAGE =
  "This user's earlier tokens have been revoked, and this token has no 'iat' to show that it is " +
  "newer. Use a token from an issuer that sets 'iat'."

/** Runs queries as one user, for the duration of one request. */
export class UserGraph {
  readonly schema: Schema
  readonly database: Database
  readonly caller: Caller
  readonly user: string
  readonly hydrator = new NodeHydrator()
  #isUserVerified = false

  constructor(schema: Schema, database: Database, caller: Caller) {
    this.schema = schema
    this.database = database
    this.caller = caller
    this.user = caller.user
  }

  /** Compiles and runs a query that is built for this one call. */
  query<Row>(buildSql: (sql: SqlBuilder) => string): Promise<Row[]> {
    const sql = new SqlBuilder()
    return this.#runQuery(sql.compileQuery(this.schema, buildSql(sql)))
  }

  /** Throws for a disabled user or a revoked token, in a request that may have run no query. */
  async assertUserEnabled(): Promise<void> {
    if (!this.#isUserVerified) await this.query(() => '')
  }

  async loadNodes(selection: Selection, listName?: string): Promise<Taken<AnyNode>> {
    const rows = await this.loadRows(selection)
    if (!rows.length) this.hydrator.hasEmptyResult = true
    return this.hydrator.hydrateNodes(selection.plan, rows, selection.take, listName)
  }

  async loadRows(selection: Selection, bindings: Bindings = {}): Promise<NodeRow[]> {
    try {
      const rows = await this.#runQuery<EncodedNodeRow>(selection.compiledQuery, bindings)
      return rows.map(decodeNodeRow)
    } catch (error) {
      if (!(error instanceof RowTooLargeError)) throw error
      return this.#loadRowsSeparately(selection, bindings)
    }
  }

  /** Every result begins with the user's status, so checking it costs no round trip. */
  async #runQuery<Row>(
    { sql, parameters }: CompiledQuery,
    bindings: Bindings = {},
  ): Promise<Row[]> {
    const values = parameters.map((parameter) =>
      typeof parameter === 'object' && parameter ? (bindings[parameter.name] ?? 0) : parameter,
    )
    const rows = await this.database.read({ sql, values: [toUserSubject(this.user), ...values] })
    const [record, teams] = rows.shift() as UserStatusRow
    if (record) {
      const [disabled, tokensValidFrom] = record
      if (disabled) throw new ApiError('user_disabled', 'This user is disabled. Ask the admin.')
      const { issuedAt = tokensValidFrom } = this.caller
      if (issuedAt < tokensValidFrom)
        throw new ApiError(
          'unauthorized',
          issuedAt === 0 ? UNDATED_TOKEN_MESSAGE : REVOKED_TOKEN_MESSAGE,
        )
    }
    this.#isUserVerified = true
    this.hydrator.teams = teams
    return rows as Row[]
  }

  /** Reads each included node as its own row, for nodes that together exceed D1's row size. */
  async #loadRowsSeparately(
    { plan, take }: Pick<Selection, 'plan' | 'take'>,
    bindings: Bindings,
  ): Promise<NodeRow[]> {
    const loadInclude = (
      id: string,
      { link, plan: linkPlan, take }: Include,
    ): Promise<NodeRow[]> => {
      const from = createPlan(plan.type, { kind: 'id', id })
      const skip = link.many ? take * Number(bindings.linkPageIndex ?? 0) : 0
      return this.#loadRowsSeparately(
        { plan: { ...linkPlan, start: { kind: 'walk', from, link } }, take },
        { skip },
      )
    }
    const { compiledQuery } = compileSelection(this.schema, { ...plan, includes: [] }, take)
    const rows = await this.#runQuery<EncodedNodeRow>(compiledQuery, bindings)
    return Promise.all(
      rows.map(decodeNodeRow).map(async (row) => ({
        ...row,
        includes: await Promise.all(plan.includes.map((include) => loadInclude(row.id, include))),
      })),
    )
  }
}
