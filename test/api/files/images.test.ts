// The argument `image`, from the gate to the model.
import { hash } from 'node:crypto'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { defineGraph } from '../../../src/index.ts'
import {
  createPrivateConversation,
  createUniqueName,
  deployWorkspace,
  expectOk,
  mergeNodes,
} from '../../support/api.ts'
import { runConversationSql } from '../../support/conversation-sql.ts'
import { buildPdf, buildPng, buildXlsx, buildZip, drawText } from '../../support/files.ts'
import { createMcpClient, joinStandingConversation } from '../../support/mcp.ts'
import { createModelResponse, MODEL_VARS, runTurn, stubModel } from '../../support/model-stub.ts'
import { buildScannedPdf } from '../../support/scans.ts'
import { putFile } from '../../support/storage.ts'
import { setVars, setWorkspace } from '../../support/worker.ts'

const PDF = buildPdf(['Welcome.', 'Revenue grows.'])
/** The Base64 of a PNG's signature. */
const PNG_PREFIX = 'iVBORw0KGgo'

afterEach(() => {
  setVars()
  setWorkspace()
  vi.unstubAllGlobals()
})

async function uploadFile(name = 'q3.pdf', content = PDF) {
  const { member } = await createPrivateConversation()
  const { id } = await member.upload(name, content)
  return { member, id, readImage: (page?) => member.call('consult', { id, page, image: true }) }
}

function getPngSize({ data }) {
  const png = Buffer.from(data, 'base64')
  return [png.readUInt32BE(16), png.readUInt32BE(20)]
}

test('returns a scaled image of the requested page beside its text', async () => {
  const { readImage } = await uploadFile()
  const { result, images } = await readImage(2)
  expect(result.text).toContain('Revenue grows.')
  expect(images.map(getPngSize)).toEqual([[1212, 1568]])
  expect(images).not.toEqual((await readImage(1)).images)
})

test("draws a form field's value", async () => {
  const render = async (name) =>
    (await (await uploadFile('a.pdf', buildPdf(['Form.'], { fields: { name } }))).readImage(1))
      .images
  expect(await render('Ines')).not.toEqual(await render('Ben'))
})

test('returns a photographic page as a JPEG', async () => {
  const noise = Array.from({ length: 25_313 }, (_, index) => hash('sha256', String(index))).join('')
  const picture = `q 612 0 0 792 0 0 cm BI /W 900 /H 900 /BPC 8 /CS /G /F /AHx ID ${noise}> EI Q `
  // A text layer of this length keeps the page from OCR.
  const content = picture + drawText(9, 9, 'word '.repeat(120), 'F', 2)
  const { images } = await (await uploadFile('a.pdf', buildPdf([{ content }]))).readImage(1)
  expect(images).toMatchObject([
    { mediaType: 'image/jpeg', data: expect.stringMatching(/^\/9j\//) },
  ])
})

test('returns a picture that has no text', async () => {
  const { member, id, readImage } = await uploadFile('dot.png', buildPng())
  expect((await member.consult(id)).error).toContain("'image': true")
  expect((await readImage()).images).toMatchObject([{ mediaType: 'image/png' }])
})

test('returns a page of a PDF inside an archive', async () => {
  const { readImage } = await uploadFile('a.zip', buildZip({ 'a.txt': 'Hello.', 'q3.pdf': PDF }))
  expect((await readImage(4)).images).toEqual((await (await uploadFile()).readImage(2)).images)
  expect((await readImage(2)).result.code).toBe('invalid_arguments')
})

test('returns a page that awaits OCR', async () => {
  const { readImage } = await uploadFile('scan.pdf', buildScannedPdf())
  expect(await readImage(1)).toMatchObject({ result: { ok: true }, images: [{}] })
})

test.each([
  ['a workbook', 'a.xlsx', buildXlsx({ A: [['a'], [1]] }), 1, 'invalid_arguments'],
  ['a page that does not exist', 'a.pdf', PDF, 3, 'page_out_of_range'],
  ['an encrypted file', 'a.pdf', buildPdf(['x'], { locked: true }), 1, 'encrypted'],
])('returns an error and no image for %s', async (_, name, content, page, code) => {
  const { result, images } = await (await uploadFile(name, content)).readImage(page)
  expect([result.code, images]).toEqual([code, undefined])
})

test("returns no image if the reader omits the file's text", async () => {
  const { readImage } = await uploadFile()
  const { reader, workspace } = defineGraph({})
  await deployWorkspace(
    workspace({ readers: [reader('FileEntry', { read: ({ name }) => ({ name }) })] }),
  )
  const { result, images } = await readImage(1)
  expect([result.code, images]).toEqual(['invalid_arguments', undefined])
})

test('returns no image to a read or a citation after a revocation', async () => {
  const { member, viewers } = await createPrivateConversation()
  const key = createUniqueName('file')
  const { id } = await expectOk(putFile(key, PDF, { name: 'q3.pdf', node: { viewers } }))
  await member.attach(id)
  const args = { id, page: 1, image: true }
  await member.call('consult', args)
  expect((await expectOk(member.request('GET', '/snippets/1/image'))).images).toHaveLength(1)
  await mergeNodes({ type: 'FileEntry', key, viewers: [] })
  const { result, images } = await member.call('consult', args)
  expect([result.code, images]).toEqual(['not_found', undefined])
  expect((await member.request('GET', '/snippets/1/image')).status).toBe(404)
})

test('returns image content over MCP', async () => {
  const member = await joinStandingConversation()
  const { id } = await member.upload('q3.pdf', PDF)
  const { callTool } = createMcpClient('2026-07-28')
  const { content } = await callTool(member.token, 'consult', { id, page: 1, image: true })
  expect(content).toEqual([
    { type: 'text', text: expect.not.stringContaining(PNG_PREFIX) },
    { type: 'image', mimeType: 'image/png', data: expect.stringContaining(PNG_PREFIX) },
  ])
})

describe('the built-in assistant', () => {
  const createAnthropicResponse = (block, delta) => {
    const events = [
      { type: 'message_start', message: { id: 'm', usage: { input_tokens: 1 } } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } },
      { type: 'message_stop' },
    ]
    const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
    return new Response(body, { headers: { 'content-type': 'text/event-stream' } })
  }

  /** Returns the last request, and the conversation's stored rows at the time of that request. */
  async function runAnthropicTurn() {
    setVars({ ...MODEL_VARS, MODEL_PROVIDER: 'anthropic', MODEL_API_KEY: 'key' })
    const { member, id } = await uploadFile()
    const isAnswerRequested = { value: false }
    const isStorageRead = { value: false }
    const requests = stubModel([
      () =>
        createAnthropicResponse(
          { type: 'tool_use', id: 'call1', name: 'consult', input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify({ id, page: 2, image: true }) },
        ),
      async () => {
        isAnswerRequested.value = true
        while (!isStorageRead.value) await scheduler.wait(10)
        return createAnthropicResponse(
          { type: 'text', text: '' },
          { type: 'text_delta', text: 'A.' },
        )
      },
    ])
    const turn = runTurn(member, 'What does the chart show?')
    await vi.waitUntil(() => isAnswerRequested.value, 20_000)
    const tables = await runConversationSql(
      member.id,
      "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_*'",
    )
    const rows = await Promise.all(
      tables.map(({ name }) => runConversationSql(member.id, `SELECT * FROM ${name}`)),
    )
    isStorageRead.value = true
    await turn
    return { request: requests[1], storedJson: JSON.stringify(rows) }
  }

  test('sends the image to Anthropic inside the tool result', async () => {
    const { request } = await runAnthropicTurn()
    expect(request.messages.at(-1).content[0].content).toMatchObject([
      { type: 'text', text: expect.stringContaining('Revenue grows.') },
      { type: 'image', source: { type: 'base64', data: expect.stringContaining(PNG_PREFIX) } },
    ])
  })

  test('stores no image during a turn', async () => {
    const { storedJson } = await runAnthropicTurn()
    expect(storedJson).toContain('imageCalls')
    expect(storedJson).not.toContain(PNG_PREFIX)
  })

  test('sends a notice instead to an OpenAI-compatible provider', async () => {
    setVars(MODEL_VARS)
    const { member, id } = await uploadFile()
    const requests = stubModel([
      () => createModelResponse({ calls: [['consult', { id, page: 2, image: true }]] }),
      () => createModelResponse({ text: 'A.' }),
    ])
    await runTurn(member, 'What does the chart show?')
    expect(requests[1].messages.at(-1).content).toContain('The image is omitted')
    expect(JSON.stringify(requests)).not.toContain(PNG_PREFIX)
  })
})
