import { LIMITS } from '../../common/limits.ts'
import type { CleanPage, ExtractionErrorInfo, PageAddress } from '../../extract/types.ts'
import { encodeAddress, type OcrOutcomes, type OcrPageRow } from '../../storage/files/ocr-pages.ts'
import { addPageToRanges, type OcrDetails } from '../../storage/files/stored-files.ts'

const MIN_RELIABLE_CONFIDENCE = 75
/** A line of OCR repeats the text layer if the layer has this share of its words. */
const MIN_REPEATED_SHARE = 0.7
const OVER_LIMIT_PROBLEM = `OCR reads at most ${LIMITS.ocrPages} pages of one file.`

const splitWords = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []

/** Adds the text that OCR has read to the pages of one file, and records the state of each. */
export class OcrMerger {
  readonly details: OcrDetails = {}
  readonly rows: OcrPageRow[] = []
  /** Why OCR could not read a page, for the first such page. */
  failure: ExtractionErrorInfo | undefined
  readonly #outcomes: OcrOutcomes

  constructor(outcomes: OcrOutcomes) {
    this.#outcomes = outcomes
  }

  /** Returns the page's chunks, and whether OCR has still to read it or could not. */
  async mergePage(
    { chunks, ocrAddress }: CleanPage,
    page: number,
  ): Promise<{ chunks: AsyncIterable<string> | string[]; isUnread: boolean }> {
    if (!ocrAddress) return { chunks, isUnread: false }
    const layerText = (await Array.fromAsync(chunks)).join('')
    const ocrText = this.#readOcrText(ocrAddress, page, layerText)
    const text = [layerText, ocrText].filter(Boolean).join('\n\n')
    return { chunks: [text], isUnread: ocrText === undefined }
  }

  #readOcrText(address: PageAddress, page: number, layerText: string): string | undefined {
    if (this.rows.length === LIMITS.ocrPages) return void this.#skipPage(page, OVER_LIMIT_PROBLEM)
    const key = encodeAddress(address)
    const outcome = this.#outcomes.get(key) ?? null
    this.rows.push([key, page, outcome])
    if (!outcome) return void this.#listPage('pendingPages', page)
    if ('failure' in outcome) {
      this.failure ??= outcome.failure
      return void this.#skipPage(page, outcome.failure.problem)
    }
    const text = removeRepeatedLines(outcome.text, layerText)
    if (text) this.#listPage('ocrPages', page)
    if (text && outcome.confidence < MIN_RELIABLE_CONFIDENCE)
      this.#listPage('lowConfidencePages', page)
    return text
  }

  #listPage(list: Exclude<keyof OcrDetails, 'skippedPages'>, page: number): void {
    this.details[list] ??= []
    addPageToRanges(this.details[list], page)
  }

  #skipPage(page: number, problem: string): void {
    this.details.skippedPages ??= {}
    this.details.skippedPages[problem] ??= []
    addPageToRanges(this.details.skippedPages[problem], page)
  }
}

/** OCR also reads a stamp, of which the text layer has the exact text. */
function removeRepeatedLines(ocrText: string, layerText: string): string {
  const layerWordSet = new Set(splitWords(layerText))
  const layerLines = new Set(layerText.split('\n').map((line) => splitWords(line).join()))
  const isRepeated = (line: string): boolean => {
    const words = splitWords(line)
    // A short line must equal a line: "2" also occurs in the stamp "Page 2 of 9".
    if (words.length < 3) return words.length > 0 && layerLines.has(words.join())
    return (
      words.filter((word) => layerWordSet.has(word)).length >= words.length * MIN_REPEATED_SHARE
    )
  }
  const lines = ocrText.split('\n').filter((line) => !isRepeated(line))
  return lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim()
}
