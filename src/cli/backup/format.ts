import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { join } from 'node:path'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import type { Team } from '../../storage/access/teams.ts'
import type { UserRecord } from '../../wire/access.ts'
import type { Definitions } from '../../wire/exports.ts'
import type { SchemaDescription } from '../../wire/workspace.ts'

export const FORMAT_NAME = 'consult-export'
/** Increase it with any change that an earlier release would misread. */
export const FORMAT_VERSION = 2
/** Version 1 lacks `declaredType`, `chatGrants` and `tokensValidFrom`, and can repeat a node. */
export const READABLE_VERSIONS = [1, FORMAT_VERSION]

/** It is written last, so a directory without it is an interrupted export. */
export const MANIFEST_FILE = 'manifest.json'
export const WORKSPACE_FILE = 'workspace.json'
export const NODES_FILE = 'nodes.jsonl'
export const FILES_DIRECTORY = 'files'

export interface Manifest {
  format: string
  version: number
  id: string
  created: string
  counts: Record<'nodes' | 'files' | 'teams' | 'users', number>
  /** The SHA-256 of `WORKSPACE_FILE` and of `NODES_FILE`. */
  checksums: Record<string, string>
  /** The team of each restricted `Type.field`. */
  restricted: Record<string, string>
}

export interface ExportedWorkspace extends Definitions {
  users: UserRecord[]
  teams: Team[]
}

/** The name is the digest in hexadecimal, so it is safe on a case-insensitive file system. */
export const getFilePath = (directory: string, digest: string): string =>
  join(directory, FILES_DIRECTORY, Buffer.from(digest, 'base64url').toString('hex'))

export async function computeChecksum(path: string): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(path)) hash.update(chunk)
  return hash.digest('hex')
}

/** Returns each declared `Type.field`, with its team if it is restricted. */
export const listFieldTeams = ({ types }: SchemaDescription): { field: string; team?: string }[] =>
  types.flatMap((type) =>
    type.fields.map(({ name, team }) => ({ field: `${type.name}.${name}`, team })),
  )

export const formatCounts = ({ counts: { nodes, files, teams, users } }: Manifest): string =>
  `${formatCountWithNoun(nodes, 'node')} (${formatCountWithNoun(files, 'file')}), ` +
  `${formatCountWithNoun(teams, 'team')} and ${formatCountWithNoun(users, 'user')}`
