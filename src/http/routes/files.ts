import { z } from 'zod'
import { ApiError } from '../../common/errors.ts'
import { nodeId } from '../../common/ids.ts'
import { parseJson } from '../../common/json.ts'
import { writeFile } from '../../ingest/files/write-file.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { createNodeWrite, parseNodeMetadata } from '../../schema/node-input.ts'
import { getNodeType } from '../../schema/schema.ts'
import { readStoredFile } from '../../storage/files/stored-files.ts'
import { listNodes } from '../../storage/nodes/admin-reads.ts'
import { fileNodeSchema, nodeKeySchema, writeFileResultSchema } from '../../wire/nodes.ts'
import { createDownloadResponse } from '../download.ts'
import { parseInput } from '../input.ts'
import { defineRoute } from '../route.ts'
import { readUpload } from '../upload-form.ts'

async function readNodePart(form: FormData): Promise<z.output<typeof fileNodeSchema>> {
  const part = form.get('node') ?? '{}'
  const text = typeof part === 'string' ? part : await part.text()
  return parseInput(fileNodeSchema, parseJson(text, "'node'"), 'node')
}

/** The files that the admin stores by key. */
export const fileRoutes = [
  defineRoute({
    method: 'PUT',
    path: '/v1/admin/files/:key',
    lastParamIsPath: true,
    name: 'writeFile',
    summary: 'Store a file under a key, with its grants. The same upload again changes nothing.',
    access: 'admin',
    apiKeyScope: 'IMPORT_KEY',
    form: z.object({ file: z.file(), node: fileNodeSchema.optional().describe('As JSON.') }),
    returns: writeFileResultSchema,
    async handle({ env, workspace: { schema }, database, params, raw }) {
      const key = parseInput(nodeKeySchema, params.key, 'key')
      using resources = new DisposableStack()
      const { upload, form } = await readUpload(raw, resources)
      const { url, language, ...metadata } = await readNodePart(form)
      const issues: string[] = []
      const node = createNodeWrite(getNodeType(schema, FILE_TYPE), key, {
        ...parseNodeMetadata(schema, metadata, issues),
        issues,
      })
      const result = await writeFile(database, env, node, { ...upload, url, language })
      const [stored] = (await listNodes(database, schema, { id: node.id })).nodes
      // Missing only if a concurrent request has deleted it.
      const title = String(stored?.fields.name ?? upload.name)
      const timestamp = stored?.timestamp ?? new Date().toISOString()
      return { id: node.id, type: FILE_TYPE, title, timestamp, ...result }
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/admin/files/:key',
    lastParamIsPath: true,
    name: 'downloadAnyFile',
    summary: 'The original bytes of the file with this key.',
    access: 'admin',
    returns: 'application/octet-stream',
    async handle({ env, database, params }) {
      const file = await readStoredFile(database, nodeId(FILE_TYPE, params.key))
      if (!file) throw new ApiError('not_found', 'No file has this key.')
      return createDownloadResponse(env.FILES, file)
    },
  }),
]
