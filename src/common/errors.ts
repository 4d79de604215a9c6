/** The HTTP status of each code that an `ApiError` can have. docs/errors.md lists them all. */
export const API_ERROR_STATUSES = {
  forbidden_url: 400,
  invalid_basis: 400,
  invalid_cursor: 400,
  invalid_json: 400,
  invalid_nodes: 400,
  invalid_request: 400,
  invalid_url: 400,
  stale_cursor: 400,
  too_deep: 400,
  unauthorized: 401,
  forbidden: 403,
  forbidden_origin: 403,
  needs_approval: 403,
  user_disabled: 403,
  no_sign_in: 404,
  no_such_route: 404,
  not_a_file: 404,
  not_found: 404,
  unknown_tool: 404,
  wrong_method: 405,
  already_applied: 409,
  file_replaced: 409,
  no_restore: 409,
  not_empty: 409,
  too_many_attachments: 409,
  too_large: 413,
  too_many_nodes: 413,
  write_too_large: 413,
  damaged: 422,
  empty: 422,
  encrypted: 422,
  extraction_failed: 422,
  fetch_failed: 422,
  idempotency_key_reused: 422,
  no_text: 422,
  unsupported: 422,
  rate_limited: 429,
  internal_error: 500,
  bad_redirect: 502,
  empty_answer: 502,
  interrupted: 502,
  missing_scope: 502,
  model_failed: 502,
  model_unavailable: 502,
  no_answer: 502,
  not_hosted: 502,
  over_budget: 502,
  platform_refused: 502,
  revoked: 502,
  contended: 503,
  issuer_unavailable: 503,
  not_configured: 503,
  not_migrated: 503,
  unavailable: 503,
} as const

type ApiErrorCode = keyof typeof API_ERROR_STATUSES

/** The codes of a failed tool result that the runtime produces. Authors can add their own. */
export const TOOL_ERROR_CODES = [
  'already_run',
  'declined',
  'failed',
  'forbidden',
  'interrupted',
  'invalid_arguments',
  'invalid_cursor',
  'invalid_id',
  'invalid_sql',
  'no_reader',
  'not_attached',
  'not_found',
  'over_budget',
  'page_out_of_range',
  'processing',
  'partly_saved',
  'query_too_expensive',
  'stale_cursor',
  'still_linked',
  'tool_failed',
  'try_again',
  'unknown_tool',
  'withheld',
  'wrong_type',
] as const

export type ToolErrorCode = (typeof TOOL_ERROR_CODES)[number]

/** The base of every error whose `code` and `message` are safe to send to the caller. */
export class CodedError<Code extends string> extends Error {
  readonly code: Code

  constructor(code: Code, message: string) {
    super(message)
    this.code = code
  }
}

interface ApiErrorDetails {
  /** Each validation failure, when there are several. */
  problems?: string[]
  /** Present, even as 0, if a retry can succeed. */
  retryAfterSeconds?: number
}

/** Fails a whole request or job. A tool that ran and failed uses `ToolError` instead. */
export class ApiError extends CodedError<ApiErrorCode> {
  readonly details: ApiErrorDetails

  constructor(code: ApiErrorCode, message: string, details: ApiErrorDetails = {}) {
    super(code, message)
    this.details = details
  }

  get status(): (typeof API_ERROR_STATUSES)[ApiErrorCode] {
    return API_ERROR_STATUSES[this.code]
  }
}

export const createUnauthorizedError = (message: string): ApiError =>
  new ApiError('unauthorized', message)

export const createUnavailableError = (): ApiError =>
  new ApiError(
    'unavailable',
    'Storage did not respond, so the request may or may not have taken effect. Retry it.',
    { retryAfterSeconds: 1 },
  )

/** The error is identical for a hidden item and a missing one. */
export const createItemNotFoundError = (): ApiError =>
  new ApiError('not_found', 'No item has this id.')
