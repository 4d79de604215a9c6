// Scores a directory of files against its manifest.json, through the HTTP API of a local Worker.
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { startWorker } from './local-worker.ts'

interface ManifestEntry {
  name: string
  pages?: number
  expect?: 'encrypted' | 'no-text'
  mustContain?: { text: string; page?: number }[]
  mustNotContain?: string[]
  /** A regular expression for the JSON of the first result. */
  mustMatchRaw?: string
}

interface ConsultResult {
  ok: boolean
  code?: string
  error?: string
  pages?: number
  text?: string
  next?: string
  pendingPages?: number[]
}

type Consult = (args: { page?: number; cursor?: string }) => Promise<ConsultResult>

interface Score {
  foundCount: number
  /** Phrases that were not found. `MIN_PHRASE_RATIO` allows a few. */
  missingPhrases: string[]
  /** Violations of the other expectations. Any of them fails the run. */
  failures: string[]
}

const MIN_PHRASE_RATIO = 0.96
const PROCESSING_TIMEOUT_MS = 180_000
const POLL_INTERVAL_MS = 1000

const [corpusDirectory, namePattern = ''] = process.argv.slice(2)
if (!corpusDirectory) {
  console.error(
    'Usage: npm run corpus -- DIRECTORY [PATTERN]\n' +
      'DIRECTORY contains the files and a manifest.json. ' +
      'PATTERN is a regular expression that selects file names.',
  )
  process.exit(2)
}
const manifest: { files: ManifestEntry[] } = JSON.parse(
  await readFile(join(corpusDirectory, 'manifest.json'), 'utf8'),
)
const files = manifest.files.filter(({ name }) => new RegExp(namePattern).test(name))
if (files.length === 0) {
  console.error(`No file name in manifest.json matches the pattern '${namePattern}'.`)
  process.exit(2)
}
const worker = await startWorker()
const total: Score = { foundCount: 0, missingPhrases: [], failures: [] }
try {
  for (const [index, entry] of files.entries()) {
    // One user for each file avoids the upload rate limit.
    const consult = await uploadFile(
      `reader${index}`,
      new File([await readFile(join(corpusDirectory, entry.name))], entry.name),
    )
    const { foundCount, missingPhrases, failures } = await scoreFile(entry, consult)
    for (const message of [...missingPhrases, ...failures]) console.log(`${entry.name}: ${message}`)
    total.foundCount += foundCount
    total.missingPhrases.push(...missingPhrases)
    total.failures.push(...failures)
  }
} finally {
  await worker.stop()
}
const phraseCount = total.foundCount + total.missingPhrases.length
const phraseRatio = phraseCount ? total.foundCount / phraseCount : 1
const percent = (phraseRatio * 100).toFixed(1)
console.log(
  `Found ${total.foundCount} of ${phraseCount} phrases (${percent}%) in ${files.length} files.`,
)
console.log(
  `Wrong page counts, error codes, raw results or forbidden text: ${total.failures.length}.`,
)
process.exitCode = phraseRatio >= MIN_PHRASE_RATIO && total.failures.length === 0 ? 0 : 1

async function postRequest<ResponseBody>(
  path: string,
  token: string,
  body: object,
): Promise<ResponseBody> {
  const isForm = body instanceof FormData
  const response = await fetch(new URL(path, worker.url), {
    method: 'POST',
    headers: {
      authorization: `Bearer ${token}`,
      ...(!isForm && { 'content-type': 'application/json' }),
    },
    body: isForm ? body : JSON.stringify(body),
  })
  if (!response.ok) {
    throw new Error(`POST ${path} returned ${response.status}: ${await response.text()}`)
  }
  return (await response.json()) as ResponseBody
}

async function uploadFile(user: string, file: File): Promise<Consult> {
  const { token } = await postRequest<{ token: string }>('/v1/admin/tokens', worker.adminKey, {
    user,
  })
  const conversation = await postRequest<{ id: string }>('/v1/conversations', token, {})
  const route = `/v1/conversations/${conversation.id}`
  const form = new FormData()
  form.set('file', file)
  const { id } = await postRequest<{ id: string }>(`${route}/files`, token, form)
  return async (args) =>
    (await postRequest<{ result: ConsultResult }>(`${route}/tools/consult`, token, { id, ...args }))
      .result
}

function isProcessing({ code, pendingPages }: ConsultResult): boolean {
  return code === 'processing' || Boolean(pendingPages?.length)
}

/** Returns the first result once no page is pending, or after `PROCESSING_TIMEOUT_MS`. */
async function waitForFirstResult(consult: Consult): Promise<ConsultResult> {
  const deadline = Date.now() + PROCESSING_TIMEOUT_MS
  let result = await consult({})
  while (isProcessing(result) && Date.now() < deadline) {
    await setTimeout(POLL_INTERVAL_MS)
    result = await consult({})
  }
  return result
}

async function scoreFile(entry: ManifestEntry, consult: Consult): Promise<Score> {
  const firstResult = await waitForFirstResult(consult)
  const result: Score = { foundCount: 0, missingPhrases: [], failures: [] }
  if (isProcessing(firstResult)) {
    result.failures.push(`pages are still pending after ${PROCESSING_TIMEOUT_MS} ms`)
  }
  if (entry.mustMatchRaw && !new RegExp(entry.mustMatchRaw).test(JSON.stringify(firstResult))) {
    result.failures.push(`the first result does not match /${entry.mustMatchRaw}/`)
  }
  const expected = entry.expect?.replace('-', '_')
  if (firstResult.code !== expected) {
    result.failures.push(`expected ${expected ?? 'text'}, got ${firstResult.error ?? 'text'}`)
  }
  // An error result may omit the page count, but must not have a wrong one.
  if (
    entry.pages !== undefined &&
    (firstResult.ok || firstResult.pages !== undefined) &&
    firstResult.pages !== entry.pages
  ) {
    result.failures.push(`expected ${entry.pages} pages, got ${firstResult.pages}`)
  }
  const fullText = await readAllText(firstResult, consult)
  for (const { text, page } of entry.mustContain ?? []) {
    const searchedText = page ? await readAllText(await consult({ page }), consult) : fullText
    if (searchedText.includes(normalizeText(text))) result.foundCount++
    else result.missingPhrases.push(`missing "${text}"${page ? ` on page ${page}` : ''}`)
  }
  for (const text of entry.mustNotContain ?? []) {
    if (fullText.includes(normalizeText(text))) result.failures.push(`must not contain "${text}"`)
  }
  return result
}

/** Returns the text of `firstResult` and of the results that follow its cursor. */
async function readAllText(firstResult: ConsultResult, consult: Consult): Promise<string> {
  const texts = [firstResult.text]
  let cursor = firstResult.next
  while (cursor) {
    const result = await consult({ cursor })
    texts.push(result.text)
    cursor = result.next
  }
  return normalizeText(texts.join('\n'))
}

/** Removes citation markers, Markdown and direction marks, and collapses separators to a space. */
function normalizeText(text: string): string {
  return text
    .normalize('NFKC')
    .replace(/\[\d+\](?!\()/g, '')
    .replace(/\]\([^)\n]*\)/g, '')
    .replace(/[\\*_`[\]\p{Bidi_Control}]/gu, '')
    .replace(/[\s,|]+/g, ' ')
    .trim()
}
