import { Buffer } from 'node:buffer'
import { detectEntryFormat } from '../../extract/detect-format.ts'
import type { FileMetadata, PageAddress } from '../../extract/types.ts'
import type { FileDetails } from '../../storage/files/stored-files.ts'
import type { PageImage } from '../../wire/tools.ts'
import { runExclusiveExtraction, withStoredBytes } from './memory-limits.ts'

/** Returns nothing unless `page` belongs to a PDF or a picture, with or without text. */
export function findImageAddress(
  { contentType, pages, imageEntries }: FileDetails,
  page: number,
): PageAddress | undefined {
  const entry = imageEntries?.find(([firstPage, lastPage]) => firstPage <= page && page <= lastPage)
  if (entry) return { entryPath: entry[2], pageIndex: page - entry[0] }
  // Version 0.1.0 did not store `contentType`, so `renderStoredPage` decides for its files.
  const hasImages = !contentType || /^application\/pdf$|^image\//.test(contentType)
  return hasImages && page <= pages ? { entryPath: [], pageIndex: page - 1 } : undefined
}

/** Returns nothing if `page` has no image. Throws `ExtractionError` if it cannot be decoded. */
export async function renderStoredPage(
  bucket: R2Bucket,
  file: FileDetails,
  page: number,
): Promise<PageImage | undefined> {
  const address = findImageAddress(file, page)
  if (!address) return undefined
  const metadata: FileMetadata = { contentType: file.contentType }
  const image = await withStoredBytes(bucket, file, (bytes) =>
    runExclusiveExtraction(async () => {
      const format = await detectEntryFormat({ bytes, metadata }, address.entryPath)
      return format.encodePage?.(address.pageIndex)
    }),
  )
  return image && { mediaType: image.mediaType, data: Buffer.from(image.bytes).toString('base64') }
}
