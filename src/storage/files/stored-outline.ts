/**
 * `passageIndex` is the passage that contains the heading. It is present only on a page that is too
 * long for its number to locate the heading.
 */
export type OutlineEntry = [title: string, page: number, level: number, passageIndex?: number]

/** The properties of `files.details` for a file with an outline. */
export interface OutlineDetails {
  /** `readFileDetails` omits it unless it is requested. */
  outline?: OutlineEntry[]
  outlineEntryCount?: number
  /** Set if entries were omitted to keep the outline within its limit. */
  isOutlineTruncated?: true
}

/** A page of up to this many passages usually fits in one result. */
export const MAX_SHORT_PAGE_PASSAGES = 10
