import { ExtractionError } from '../extract/errors.ts'
import { findImageAddress, renderStoredPage } from '../ingest/files/render-page.ts'
import type { FileDetails } from '../storage/files/stored-files.ts'
import type { PageImage } from '../wire/tools.ts'
import { createToolError, fail, type ToolError } from './result.ts'
import type { ToolContext } from './tool.ts'

const IMAGE_HINT = "Or look at it: pass a 'page' with 'image': true."

const createNoImageError = (): ToolError =>
  createToolError(
    'invalid_arguments',
    "This page has no image: 'image' applies to the pages of PDF files, and to pictures.",
    "Read it without 'image'.",
  )

/** Throws if the file is unreadable. A file without text still has its images. */
export function assertReadable(details: FileDetails, isImageRequest = false): void {
  if (!details.unreadable) return
  const { problem, instead, code } = details.unreadable
  const hasImages = code === 'no_text' && findImageAddress(details, 1)
  if (hasImages && isImageRequest) return
  throw fail(problem, hasImages ? `${instead} ${IMAGE_HINT}` : instead, code)
}

/** `details` is absent unless the reader returned the text of a file. */
export async function readPageImage(
  { files }: ToolContext,
  details: FileDetails | undefined,
  page: number | undefined,
): Promise<PageImage> {
  if (!details || !(details.imageEntries || findImageAddress(details, 1)))
    throw createNoImageError()
  if (!page && details.pages > 1) {
    const problem = `'image' requires 'page': this item has ${details.pages} pages.`
    throw createToolError('invalid_arguments', problem, 'Pass the page that you need.')
  }
  try {
    const image = await renderStoredPage(files, details, page ?? 1)
    if (image) return image
  } catch (error) {
    if (!(error instanceof ExtractionError)) throw error
    throw fail(error.info.problem, "Read the page without 'image'.", error.info.code)
  }
  throw createNoImageError()
}
