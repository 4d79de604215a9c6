import { CodedError } from '../common/errors.ts'

/** A failed statement. Its message is written for the author of the statement. */
export class SqlError extends CodedError<'invalid_sql' | 'query_too_expensive' | 'try_again'> {}

export const createTooExpensiveError = (problem: string): SqlError =>
  new SqlError(
    'query_too_expensive',
    `${problem} Filter or aggregate earlier, join on equal columns, and select fewer columns.`,
  )

export const createValueTooLongError = (): SqlError =>
  createTooExpensiveError('It builds a value that is too long.')
