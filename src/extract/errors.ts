import { CodedError } from '../common/errors.ts'
import type { ExtractionErrorCode, ExtractionErrorInfo, Format } from './types.ts'

/** Thrown by a format's reader. `extractPages` returns it as `ok: false`. */
export class ExtractionError extends CodedError<ExtractionErrorCode> {
  readonly info: ExtractionErrorInfo

  constructor(code: ExtractionErrorCode, message: string, remediation: string, pages?: number) {
    super(code, message)
    this.info = { code, problem: message, instead: remediation }
    if (pages) this.info.pages = pages
  }
}

export const createEmptyFileError = (): ExtractionError =>
  new ExtractionError(
    'empty',
    'The file is empty.',
    'Ask the user to check that it was saved, and to attach it again.',
  )

export const createEncryptedFileError = (): ExtractionError =>
  new ExtractionError(
    'encrypted',
    'The file is encrypted or protected by a password.',
    'Ask the user for a copy saved without the password.',
  )

export const createCorruptFileError = (): ExtractionError =>
  new ExtractionError(
    'damaged',
    'The file is damaged or incomplete; it may have been cut off while being copied.',
    'Ask the user to save or download it again, and to attach the complete file.',
  )

export const createExtractorFailureError = (): ExtractionError =>
  new ExtractionError(
    'extraction_failed',
    'Extracting the text failed unexpectedly. The cause is the server, or damage to the file.',
    'Ask the user to try again in a few minutes, or for the content in another format.',
  )

export const createOcrFailureError = (): ExtractionError =>
  new ExtractionError(
    'extraction_failed',
    'OCR failed in every attempt. The image may need too much time or memory.',
    'Ask the user for a smaller or clearer image, or to paste the text.',
  )

export const createNoTextError = (message: string, pageCount?: number): ExtractionError =>
  new ExtractionError(
    'no_text',
    message,
    'Ask the user for a version with selectable text or a clearer scan, or to paste the text.',
    pageCount,
  )

export const createUnsupportedFormatError = (formatDescription: string): ExtractionError =>
  new ExtractionError(
    'unsupported',
    `The file is ${formatDescription}, which cannot be read.`,
    'Ask the user for the content as a PDF, an Office document, a CSV or plain text, ' +
      'one file at a time.',
  )

export const createTooLargeError = (message: string): ExtractionError =>
  new ExtractionError(
    'too_large',
    message,
    'Ask the user for only the part that matters, for several smaller files, ' +
      'or for a large table as CSV.',
  )

/** A format that is detected, but whose content cannot be read because of `error`. */
export const createUnreadableFormat = (contentType: string, error: ExtractionError): Format => ({
  contentType,
  readContent: () => Promise.reject(error),
})

/** workerd's and Node's messages for a failed `import()`. */
const IMPORT_FAILURE = /No such module|Cannot find (?:module|package)|dynamically imported module/

/**
 * Parsers reject a malformed file with their own error, a read out of range or a wasm trap. The
 * other built-in errors indicate a bug. Both kinds are retried, so this selects only the message.
 */
export function classifyException(error: unknown): ExtractionError {
  const bugClasses = [TypeError, ReferenceError, SyntaxError, EvalError]
  const isBug =
    bugClasses.some((errorClass) => error instanceof errorClass) ||
    IMPORT_FAILURE.test(String(error))
  return isBug ? createExtractorFailureError() : createCorruptFileError()
}
