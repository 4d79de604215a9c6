const MB = 1024 * 1024

export const LIMITS = {
  fileBytes: 25 * MB,
  jsonBytes: 10 * MB,
  jsonDepth: 32,
  fieldBytes: 1.5 * MB,
  nodesPerWrite: 1000,
  /** Deleting a file takes two more subrequests, and an invocation can make 1,000. */
  fileDeletionsPerRequest: 200,
  /** Through `scope`. Each takes up to eight D1 and R2 calls, of an invocation's 1,000. */
  writesPerCall: 100,
  linksPerWrite: 500_000,
  /** The serialized statements of one D1 call. Production rejects a call over 32 MiB. */
  writeBytes: 28 * MB,
  /** Bounds memory: the D1 binding joins all statements in a string of up to 2 bytes per unit. */
  writeCharacters: 22_000_000,
  linkBytes: MB,
  attributesPerNode: 500,
  grantsPerNode: 1000,
  teamMembers: 50_000,
  inheritanceLevels: 16,
  ocrPages: 500,
  attachments: 200,
  conversationMembers: 500,
  messageLength: 200_000,
  resultLength: 16_000,
  titleLength: 300,
  take: 1000,
  hops: 8,
  /** The nodes that a sum, average, minimum or maximum records as its provenance. */
  aggregateSources: 1000,
  iteratedNodes: 100_000,
  /** Iterated nodes and their linked nodes. Their provenance must fit in a log row of 2 MB. */
  iterationSources: 150_000,
  uploadsPerMinute: 120,
  turnsPerMinute: 30,
} as const

export const formatMegabytes = (bytes: number): string => `${bytes / MB} MB`
