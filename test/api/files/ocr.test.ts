import { env } from 'cloudflare:workers'
import * as magick from '@imagemagick/magick-wasm'
import magickModule from '@imagemagick/magick-wasm/magick.wasm'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { runExclusiveExtraction } from '../../../src/ingest/files/memory-limits.ts'
import {
  createPrivateConversation,
  createSharedConversation,
  createUniqueName,
  deleteNode,
  expectOk,
  getNode,
  mergeNodes,
  sendAsAdmin,
} from '../../support/api.ts'
import { createModelResponse, MODEL_VARS, runTurn, stubModel } from '../../support/model-stub.ts'
import { buildPdf } from '../../support/pdf-file.ts'
import { buildScannedPdf, drawScannedPage, SCAN, SCANNED_TEXT } from '../../support/scans.ts'
import {
  findDamagedFiles,
  interceptStatement,
  NO_DAMAGED_FILES,
  putFile,
} from '../../support/storage.ts'
import { setVars } from '../../support/worker.ts'

const POLL_OPTIONS = { timeout: 50_000, interval: 100 }
const listTasks = async () => (await expectOk(sendAsAdmin('GET', '/background'))).tasks
const waitForTasks = () => expect.poll(listTasks, POLL_OPTIONS).toEqual([])
const countRows = (table) => env.DB.prepare(`SELECT count(*) AS n FROM ${table}`).first('n')

/** Encodes `SCAN` with one frame for each function of `edits`. */
function buildPicture(format, ...edits) {
  const bitmap = [`P4 ${SCAN.width} ${SCAN.height}\n`, SCAN.bits.map((byte) => ~byte)]
  return runExclusiveExtraction(async () => {
    await magick.initializeImageMagick(magickModule)
    const frames = magick.MagickImageCollection.create()
    for (const edit of edits.length ? edits : [() => {}]) {
      const frame = magick.MagickImage.create(
        Buffer.concat(bitmap.map((part) => Buffer.from(part))),
      )
      edit(frame)
      frames.push(frame)
    }
    const bytes = frames.write(format, (data) => data.slice())
    Reflect.set(magick.ImageMagick, '_api', undefined)
    return bytes
  })
}

/** Inserts an EXIF segment that has only the orientation tag. */
function addOrientation(jpeg, orientation) {
  const exifPrefix = 'ffe100224578696600004d4d002a0000000800010112000300000001'
  const exif = `${exifPrefix}000${orientation}000000000000`
  return Buffer.concat([jpeg.subarray(0, 2), Buffer.from(exif, 'hex'), jpeg.subarray(2)])
}

async function consultAfterOcr(content) {
  const { member } = await createPrivateConversation()
  const { id } = await member.upload('scan', content)
  await waitForTasks()
  return member.consult(id)
}

/** Holds the first D1 call that contains `fragment` until `resume` is called. */
function pauseAt(fragment) {
  let isPaused = true
  const state = interceptStatement(fragment, async (send) => {
    while (isPaused) await scheduler.wait(20)
    return send()
  })
  return {
    waitForPause: () => expect.poll(() => state.callCount, POLL_OPTIONS).toBeGreaterThan(0),
    resume() {
      isPaused = false
      return waitForTasks()
    },
  }
}
const SAVE_PAGE_SQL = 'UPDATE ocr_pages'

afterEach(() => {
  vi.restoreAllMocks()
  vi.unstubAllGlobals()
})

describe('a picture', () => {
  test.each(['PNG', 'JPEG', 'WEBP'])('in %s format is read', async (format) => {
    expect(await consultAfterOcr(await buildPicture(format))).toMatchObject({
      text: expect.stringContaining(SCANNED_TEXT),
      ocrPages: [1],
      notice: expect.stringContaining('read by OCR'),
    })
  })

  test('in TIFF format has a page for each frame, and lists a blank one', async () => {
    const erase = (frame) => frame.evaluate(magick.Channels.All, magick.EvaluateOperator.Set, 255)
    const tiff = await buildPicture(
      'TIFF',
      () => {},
      erase,
      (frame) => frame.rotate(180),
    )
    const result = await consultAfterOcr(tiff)
    expect(result).toMatchObject({ pages: 3, ocrPages: [1, 3], pagesWithoutText: [2] })
    expect(result.text.split(SCANNED_TEXT)).toHaveLength(3)
  })

  // No rotation undoes a mirror image, so only the tag can make it legible.
  test('is turned and mirrored as its EXIF orientation states', async () => {
    const jpeg = await buildPicture('JPEG', (frame) => {
      frame.rotate(90)
      frame.flop()
    })
    expect((await consultAfterOcr(addOrientation(jpeg, 5))).text).toContain(SCANNED_TEXT)
  })

  test('of light text on a dark background is read', async () => {
    const picture = await buildPicture('PNG', (frame) => frame.negate())
    expect((await consultAfterOcr(picture)).text).toContain(SCANNED_TEXT)
  })

  test('of noise fails with no_text', async () => {
    const picture = await buildPicture('PNG', (frame) => {
      frame.addNoise(magick.NoiseType.Random)
      frame.blur(0, 2)
      frame.normalize()
    })
    expect(await consultAfterOcr(picture)).toMatchObject({ ok: false, code: 'no_text' })
  })

  test('that is truncated fails with damaged', async () => {
    const picture = (await buildPicture('PNG')).slice(0, 200)
    expect(await consultAfterOcr(picture)).toMatchObject({ ok: false, code: 'damaged' })
  })
})

describe('a scanned PDF page', () => {
  test.each([90, 180, 270])('that is rotated by %i degrees is read', async (rotation) => {
    const result = await consultAfterOcr(buildPdf([drawScannedPage({ rotation })]))
    expect(result.text).toContain(SCANNED_TEXT)
  })

  test('with a stamp is read, and shows the stamp once', async () => {
    const pdf = buildPdf(['Cover.', drawScannedPage({ stamp: 'Received by the registry' })])
    const { text, ocrPages } = await consultAfterOcr(pdf)
    expect(text).toMatch(new RegExp(`2 ---\\n\\[2\\] Received by the registry\\s+${SCANNED_TEXT}$`))
    expect(ocrPages).toEqual([2])
  })

  test('is found by search', async () => {
    const { member } = await createPrivateConversation()
    const { id } = await member.upload('scan.pdf', buildScannedPdf())
    await waitForTasks()
    const { results } = await member.getResult('search', { query: 'harbour crane' })
    expect(results).toMatchObject([{ id }])
  })

  test('is skipped with a notice after three failed attempts', async () => {
    const { member } = await createPrivateConversation()
    const { waitForPause, resume } = pauseAt('FROM background_tasks WHERE kind IN')
    const { id } = await member.upload('scan.pdf', buildPdf(['Cover.', drawScannedPage()]))
    await waitForPause()
    await env.DB.exec('UPDATE background_tasks SET attempts = 3')
    await resume()
    expect((await member.consult(id)).notice).toMatch(/not read: 2\. OCR failed in every attempt/)
  })
})

describe('while OCR runs', () => {
  test('a file without any text fails with processing, and is listed as pending', async () => {
    const { member } = await createPrivateConversation()
    const { resume } = pauseAt(SAVE_PAGE_SQL)
    const { id, pendingPageCount } = await member.upload('scan.pdf', buildScannedPdf(2))
    expect(pendingPageCount).toBe(2)
    expect(await member.consult(id)).toMatchObject({ ok: false, code: 'processing' })
    expect((await member.request('GET', '/files')).body.files).toMatchObject([{ pendingPageCount }])
    expect(await listTasks()).toMatchObject([{ kind: 'ocr', count: 1 }])
    await resume()
  })

  test('a result has the other pages, and stays in the history of other members', async () => {
    const { ana, ben } = await createSharedConversation()
    const { resume } = pauseAt(SAVE_PAGE_SQL)
    const { id } = await ana.upload('scan.pdf', buildPdf(['Cover.', drawScannedPage()]))
    const text = expect.stringContaining('Cover.')
    expect(await ana.consult(id)).toMatchObject({ text, pendingPages: [2] })
    await resume()
    expect(JSON.stringify(await ben.history())).not.toContain('withheld')
    expect((await ben.request('GET', '/snippets/1')).body).toMatchObject({ quote: 'Cover.' })
  })

  test('a revocation lasts', async () => {
    const { member, viewers } = await createPrivateConversation()
    const key = createUniqueName('scan')
    const { id } = await putScanPausedBeforeCommit(key, { viewers }, () =>
      mergeNodes({ type: 'FileEntry', key, viewers: [] }),
    )
    expect(await getNode(id)).toMatchObject({ viewers: [], fields: { pages: 1 } })
    expect(await member.consult(id)).toMatchObject({ code: 'not_found' })
  })

  test('a replacement lasts', async () => {
    const { member, viewers } = await createPrivateConversation()
    const key = createUniqueName('scan')
    const { id } = await putScanPausedBeforeCommit(key, { viewers }, () => putFile(key, 'Newer.'))
    await member.attach(id)
    expect((await member.consult(id)).text).toMatch(/Newer\.$/)
    expect(await findDamagedFiles()).toEqual(NO_DAMAGED_FILES)
  })

  test('a deletion leaves no text', async () => {
    const countAllRows = () => Promise.all(['files', 'passages', 'ocr_pages'].map(countRows))
    const counts = await countAllRows()
    await putScanPausedBeforeCommit(createUniqueName('scan'), {}, deleteNode)
    expect(await countAllRows()).toEqual(counts)
  })

  test('a turn waits for the file that came with its question', async () => {
    setVars(MODEL_VARS)
    const { member } = await createPrivateConversation()
    const { id } = await member.upload('scan.pdf', buildScannedPdf())
    let fileAtModelCall
    stubModel([
      async () => {
        fileAtModelCall = await env.DB.prepare(
          "SELECT details ->> 'ocrPages' AS pages FROM nodes JOIN files USING (file) WHERE id = ?",
        )
          .bind(id)
          .first('pages')
        return createModelResponse('Done.')
      },
    ])
    await runTurn(member, 'What is unpaid?')
    setVars()
    expect(fileAtModelCall).toBe('[[1,1]]')
    await waitForTasks()
  })
})

/** Runs `interfere` after OCR's text is stored, and before the node references it. */
async function putScanPausedBeforeCommit(key, node, interfere) {
  const first = pauseAt(SAVE_PAGE_SQL)
  const file = await expectOk(putFile(key, buildScannedPdf(), { node }))
  await first.waitForPause()
  vi.restoreAllMocks()
  const second = pauseAt('INSERT INTO nodes')
  const firstResumed = first.resume()
  await second.waitForPause()
  await interfere(file.id)
  await Promise.all([firstResumed, second.resume()])
  return file
}

test('uploading a scan again changes nothing, and repeats no OCR', async () => {
  const key = createUniqueName('scan')
  await putFile(key, buildScannedPdf())
  await waitForTasks()
  for (const type of ['', 'application/pdf']) {
    const { body } = await putFile(key, buildScannedPdf(), { type })
    expect(body.changed).toBe(false)
    expect(body.pendingPageCount).toBeUndefined()
  }
})
