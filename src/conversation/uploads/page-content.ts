import type { Env } from '../../common/env.ts'
import { ApiError } from '../../common/errors.ts'
import { computeDigest } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { getSettings } from '../../common/settings.ts'
import { truncateText } from '../../common/text/strings.ts'
import { convertHtmlToText } from '../../extract/html/html.ts'
import { extractPages } from '../../extract/index.ts'
import type { ExtractionErrorCode } from '../../extract/types.ts'
import { discardFiles } from '../../ingest/files/discard-files.ts'
import { runExclusiveExtraction } from '../../ingest/files/memory-limits.ts'
import type { FileStorer, NewFile } from '../../ingest/files/store-file.ts'
import type { FileContent } from '../../ingest/files/store-text.ts'
import type { Upload } from '../../ingest/files/write-file.ts'
import { fetchPage } from '../../ingest/web/fetch-page.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { createStatement, Database } from '../../storage/database.ts'
import type { Unreadable } from '../../wire/items.ts'

/** What an upload stores: a record with these fields, or a file. */
export type UploadContent =
  | { type: 'Note' | 'WebPage'; fields: Record<string, string> }
  | { type: typeof FILE_TYPE; file: Upload; source: string }

/** `text` can end early, once it is longer than `MAX_PAGE_TEXT_BYTES`. */
interface PageText {
  text: string
  title?: string
}

// Reserves part of the node for the title and the URL.
const MAX_PAGE_TEXT_BYTES = LIMITS.fieldBytes - 20_000

const SELECT_TEXT_SQL = `
  SELECT passage -> 'text' AS data FROM (
    SELECT passage, sum(length(passage ->> 'text')) OVER (ORDER BY seq) AS total_length
    FROM passages WHERE file = ?)
  WHERE total_length - length(passage ->> 'text') <= ${MAX_PAGE_TEXT_BYTES} ORDER BY total_length`

/** Fetches `url` unless `html` is given. A response that is not HTML becomes a file. */
export async function loadPageContent(
  { env, storeFile }: { env: Env; storeFile?: FileStorer },
  url: string,
  html: string | undefined,
  resources: DisposableStack,
): Promise<UploadContent> {
  if (html !== undefined) {
    const page = await runExclusiveExtraction(() => convertHtmlToText(html, url))
    return buildPageContent(url, page, () => Buffer.from(html))
  }
  const response = await fetchPage(
    url,
    LIMITS.fileBytes,
    getSettings(env).PAGE_PROXY_URL,
    resources,
  )
  const { bytes, contentType, name = new URL(response.url).hostname } = response
  const content = { bytes, metadata: { name, contentType, url: response.url } }
  const { detectTextFormat } = await import('../../extract/text/text-formats.ts')
  if (detectTextFormat(bytes, content.metadata)?.contentType !== 'text/html')
    return {
      type: FILE_TYPE,
      file: { bytes, name, contentType, url, reservation: resources },
      source: 'web',
    }
  const page = await (storeFile
    ? // `storeFile` frees its input, and a long page needs `bytes` again.
      extractThroughStore(env, storeFile, {
        ...content,
        bytes: new Uint8Array(bytes),
        reservation: resources,
      })
    : extractPage(content))
  return buildPageContent(url, page, () => bytes)
}

const toApiError = ({ code, problem, instead }: Unreadable): ApiError =>
  new ApiError(code as ExtractionErrorCode, `${problem} ${instead}`)

async function extractPage({ bytes, metadata }: FileContent): Promise<PageText> {
  let text = ''
  const outcome = await runExclusiveExtraction(() =>
    extractPages(bytes, metadata, async ({ chunks }) => {
      for await (const chunk of chunks) if (text.length <= MAX_PAGE_TEXT_BYTES) text += chunk
    }),
  )
  if (!outcome.ok) throw toApiError(outcome)
  return { text, title: outcome.title }
}

/** Stores the page as a file that no node references, reads its text, and deletes it. */
async function extractThroughStore(
  env: Env,
  storeFile: FileStorer,
  content: Omit<NewFile, 'digest'>,
): Promise<PageText> {
  const database = new Database(env.DB)
  const digest = computeDigest(content.bytes)
  const { fileId, unreadable, title } = await storeFile(database, env, { ...content, digest })
  try {
    if (unreadable) throw toApiError(unreadable)
    const texts = await database.read<string>(createStatement(SELECT_TEXT_SQL, fileId))
    return { text: texts.join(''), title }
  } finally {
    await discardFiles(database, env.FILES, [fileId])
  }
}

/** A page whose text exceeds a node's size is stored as a file. */
function buildPageContent(
  url: string,
  { text, ...page }: PageText,
  getBytes: () => Uint8Array,
): UploadContent {
  if (!text.trim()) {
    throw new ApiError(
      'no_text',
      "The page has no text. If it needs scripts or a sign-in, send the rendered page as 'html'.",
    )
  }
  const title = truncateText(page.title?.trim() || url, LIMITS.titleLength)
  if (Buffer.byteLength(JSON.stringify(text)) <= MAX_PAGE_TEXT_BYTES)
    return { type: 'WebPage', fields: { title, url, text } }
  const name = `${title.replace(/[/\\]/g, ' ')}.html`
  const file = { bytes: getBytes(), name, contentType: 'text/html', url }
  return { type: FILE_TYPE, file, source: 'web' }
}
