import { ExtractionError } from '../errors.ts'
import { TextBudget } from '../limits.ts'
import { needsOcr } from '../ocr/pdf-page.ts'
import type { Content, Page } from '../types.ts'
import { withPdfDocument } from './document.ts'
import { HeadingDetector, readBookmarks } from './outline.ts'
import { readPage } from './page.ts'
import { TableContinuation } from './tables/continuation.ts'

/** An unreadable page states its cause. If no other page has text, that cause is thrown. */
export function readPdf(bytes: Uint8Array): Promise<Content> {
  return withPdfDocument(bytes, async (document) => {
    const metadata = await document.readMetadata()
    const bookmarks = await readBookmarks(document)
    // A single bookmark is only the document's title.
    const detector = bookmarks.length < 2 ? new HeadingDetector() : undefined
    const budget = new TextBudget()
    const continuation = new TableContinuation()
    const pages: Page[] = []
    let pageError: ExtractionError | undefined
    let hasText = false
    for (let index = 0; index < document.pageCount; index++) {
      let text: string
      let ocrAddress: Page['ocrAddress']
      try {
        text = await document.withPage(index, (handles) => {
          const layerText = readPage(handles, continuation, (words) =>
            detector?.addPage(words, index),
          )
          if (needsOcr(handles, layerText)) ocrAddress = { entryPath: [], pageIndex: index }
          return layerText
        })
        hasText ||= text !== '' || ocrAddress !== undefined
      } catch (error) {
        if (!(error instanceof ExtractionError)) throw error
        if (error.code === 'no_text') {
          // Its fonts have no Unicode mapping, but their glyphs are legible.
          ocrAddress = { entryPath: [], pageIndex: index }
          hasText = true
        } else pageError ??= error
        text = ocrAddress ? '' : `[This page could not be read. ${error.message}]`
      }
      pages.push({ text: budget.consumeText(text), ...(ocrAddress && { ocrAddress }) })
    }
    if (pageError && !hasText) throw pageError
    const headings = detector?.listHeadings(pages.length) ?? []
    for (const { pageIndex, ...bookmark } of headings.length ? headings : bookmarks) {
      const page = pages[pageIndex]
      if (!page) continue
      page.bookmarks ??= []
      page.bookmarks.push(bookmark)
    }
    return { unit: 'page', pages, ...metadata }
  })
}
