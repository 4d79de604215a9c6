import type { PageImage } from '../wire/tools.ts'

/** Providers scale a larger image down, or reject it in a request with many images. */
export const MAX_IMAGE_SIDE = 1568
/** A larger PNG is a photograph or a scan, which JPEG encodes in a fraction of the size. */
export const MAX_PNG_BYTES = 600_000

/** A page as it is displayed, within `MAX_IMAGE_SIDE`. */
export interface EncodedImage extends Pick<PageImage, 'mediaType'> {
  bytes: Uint8Array
}
