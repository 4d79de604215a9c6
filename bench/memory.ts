import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import {
  ImageMagick,
  initializeImageMagick,
  MagickColors,
  type MagickFormat,
} from '@imagemagick/magick-wasm'
import { buildDocx, buildPdf, buildXlsx } from '../test/support/files.ts'
import { SCAN } from '../test/support/scans.ts'
import type { Report } from './report.ts'
import { startServer } from './server.ts'

const MB = 1024 * 1024

/** Returns `formatLine` of each index, up to `megabytes`. */
function repeatLines(megabytes: number, formatLine: (index: number) => string): string {
  const lines: string[] = []
  for (let byteCount = 0; byteCount < megabytes * MB;)
    byteCount += Buffer.byteLength(lines[lines.push(formatLine(lines.length)) - 1] ?? '')
  return lines.slice(0, -1).join('')
}

const formatSentence = (index: number): string =>
  `Fictional order ${index} of ${index % 977} kettles for the northern depot costs €${index % 9973}.`

const buildCsv = (megabytes: number): string =>
  `id,note,total\n${repeatLines(megabytes, (index) => `${index},${formatSentence(index)},€12\n`)}`

async function buildPicture(
  width: number,
  height: number,
  format: MagickFormat,
): Promise<Uint8Array> {
  const wasmUrl = new URL(import.meta.resolve('@imagemagick/magick-wasm/magick.wasm'))
  await initializeImageMagick(readFileSync(wasmUrl))
  const header = Buffer.from(`P4 ${SCAN.width} ${SCAN.height}\n`)
  return ImageMagick.read(Buffer.concat([header, SCAN.bits.map((byte) => ~byte)]), (text) =>
    ImageMagick.read(MagickColors.Wheat, width, height, (photo) => {
      text.resize(2 * SCAN.width, 2 * SCAN.height)
      photo.composite(text)
      return photo.write(format, (data) => data.slice())
    }),
  )
}

type Content = string | Uint8Array

const INPUTS: Record<string, [name: string, build: () => Content | Promise<Content>, count?: 4]> = {
  'a small text': ['a.txt', () => 'Fictional.'],
  'a text PDF': ['a.pdf', () => buildPdf(['Fictional.'])],
  'a CSV of 24 MB with €': ['a.csv', () => buildCsv(24)],
  'four CSVs of 8 MB at once': ['a.csv', () => buildCsv(8), 4],
  'text of 25 MB': ['a.txt', () => repeatLines(25, (index) => `${formatSentence(index)}\n`)],
  'JSON of 25 MB': [
    'a.json',
    () => `[${repeatLines(24.9, (index) => `{"a":"${formatSentence(index)}"},`)}{}]`,
  ],
  'HTML of 25 MB': [
    'a.html',
    () => repeatLines(25, (index) => `<p>${formatSentence(index)}</p>\n`),
  ],
  'a DOCX of 29,000 paragraphs': [
    'a.docx',
    () => buildDocx(Array.from({ length: 29_000 }, (_, index) => formatSentence(index))),
  ],
  'an XLSX of 500,000 cells': [
    'a.xlsx',
    () =>
      buildXlsx({
        Orders: Array.from({ length: 50_000 }, (_, row) =>
          Array.from({ length: 10 }, (_, column) => row + column),
        ),
      }),
  ],
  'a PDF page of 600,000 strokes': [
    'a.pdf',
    () => buildPdf([{ content: '9 9 m 90 9 l S\n'.repeat(600_000) }]),
  ],
  'OCR of a 12-megapixel photo': ['a.jpg', () => buildPicture(4032, 3024, 'JPEG')],
  'OCR of a 4K screenshot with alpha': ['a.png', () => buildPicture(3840, 2160, 'PNG32')],
}

/** Measures the isolate's peak memory during each upload and the background work that follows. */
export async function measureMemory(report: Report): Promise<void> {
  process.env.MINIFLARE_WORKERD_V8_FLAGS = '--expose-statistics'
  const { api, stop } = await startServer()
  delete process.env.MINIFLARE_WORKERD_V8_FLAGS
  const resetPeak = (): Promise<number> => api.sendRequest('', 'POST', '/bench/memory', {})
  const hasTasks = async (): Promise<boolean> =>
    (await api.sendAdminRequest<{ tasks: unknown[] }>('GET', '/background')).tasks.length > 0
  try {
    const conversation = await api.createConversation('ana')
    for (const [label, [name, build, count = 1]] of Object.entries(INPUTS)) {
      console.error(`Uploading ${label}`)
      const content = await build()
      await resetPeak()
      const [{ unreadable } = {}] = await Promise.all(
        Array.from({ length: count }, () => conversation.uploadFile(name, content)),
      )
      while (await hasTasks()) await setTimeout(500)
      report.addPeakMemory(
        unreadable ? `${label} (${unreadable.code})` : label,
        (await resetPeak()) / MB,
      )
    }
  } finally {
    await stop()
  }
}
