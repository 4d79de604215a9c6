import { z } from 'zod'
import { createItemNotFoundError } from '../../common/errors.ts'
import { createIdempotency, type Idempotency } from '../../common/idempotency.ts'
import { isId } from '../../common/ids.ts'
import {
  addFile,
  addNote,
  addPage,
  type UploadTarget,
} from '../../conversation/uploads/uploader.ts'
import { callConversation } from '../../durable-object/client.ts'
import { addedSchema, itemSchema, ownFileSchema } from '../../wire/items.ts'
import { createDownloadResponse } from '../download.ts'
import { parseInput } from '../input.ts'
import { defineRoute, type UserRequest } from '../route.ts'
import { readUpload } from '../upload-form.ts'

const languageSchema = z.string().max(35).nullable()

/** Runs the conversation's steps of one upload through RPC. */
function createUploadTarget({
  env,
  workspace: { schema },
  params: { conversation },
  caller,
  idempotencyKey,
}: UserRequest<':conversation'>): UploadTarget {
  let request: Idempotency | undefined
  let intentSeq = 0
  return {
    env,
    schema,
    conversation,
    user: caller.user,
    isRepeatable: idempotencyKey !== undefined,
    authorizeUpload: () =>
      callConversation(env, conversation, 'authorizeUpload', caller, idempotencyKey),
    async beginUpload(type, fingerprint) {
      request = createIdempotency(idempotencyKey, ...fingerprint)
      const result = await callConversation(env, conversation, 'beginUpload', caller, type, request)
      if ('id' in result) return result
      intentSeq = result.intentSeq
      return result.nodeKey
    },
    completeUpload: (node) =>
      callConversation(env, conversation, 'completeUpload', caller, node, intentSeq, request),
  }
}

/** The files, pages and notes that users add to a conversation. */
export const uploadRoutes = [
  defineRoute({
    method: 'POST',
    path: '/v1/conversations/:conversation/files',
    name: 'uploadFile',
    summary: "Upload a file and attach it. The conversation's members can view it.",
    access: 'humanUser',
    changesNodes: true,
    form: z.object({ file: z.file(), language: z.string().optional() }),
    returns: addedSchema,
    async handle(request) {
      return addFile(createUploadTarget(request), async (resources) => {
        const { upload, form } = await readUpload(request.raw, resources)
        const language = parseInput(languageSchema, form.get('language'), 'language')
        return { ...upload, language: language || undefined }
      })
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/conversations/:conversation/files/:id',
    name: 'downloadFile',
    summary: 'The original bytes of a file that the user can view.',
    access: 'humanUser',
    returns: 'application/octet-stream',
    async handle({ env, caller, params: { conversation, id } }) {
      if (!isId(id)) throw createItemNotFoundError()
      const file = await callConversation(env, conversation, 'openOriginal', caller, id)
      return createDownloadResponse(env.FILES, file)
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/conversations/:conversation/files',
    name: 'listFiles',
    summary: 'The files, pages and notes that the user added here, attached or not.',
    access: 'humanUser',
    returns: z.object({ files: z.array(ownFileSchema) }),
    handle: ({ env, caller, params }) =>
      callConversation(env, params.conversation, 'listOwnUploads', caller),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/conversations/:conversation/files/:id',
    name: 'deleteFile',
    summary: 'Delete a file, page or note that the user added here.',
    access: 'humanUser',
    changesNodes: true,
    handle({ env, caller, params }) {
      if (!isId(params.id)) throw createItemNotFoundError()
      return callConversation(env, params.conversation, 'deleteUpload', caller, params.id)
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/conversations/:conversation/pages',
    name: 'addPage',
    summary:
      "Add a web page and attach it. It is fetched unless 'html' is set, " +
      'and becomes a file if it is not HTML.',
    access: 'humanUser',
    changesNodes: true,
    body: z.strictObject({
      url: z.url({ protocol: /^https?$/, error: 'must be an http or https address' }).max(8000),
      html: z.string().nullish(),
    }),
    returns: addedSchema,
    handle: (request) =>
      addPage(createUploadTarget(request), request.body.url, request.body.html ?? undefined),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/conversations/:conversation/notes',
    name: 'addNote',
    summary: 'Add a note and attach it.',
    access: 'humanUser',
    changesNodes: true,
    body: z.strictObject({
      title: z.string().trim().min(1, 'must not be empty'),
      text: z.string(),
    }),
    returns: itemSchema,
    handle: (request) =>
      addNote(createUploadTarget(request), request.body.title, request.body.text),
  }),
]
