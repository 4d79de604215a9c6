/** The user that a request acts for, and the restrictions of the token that it presented. */
export interface Caller {
  user: string
  /** The only conversation that the token opens. */
  conversation?: string
  /** An agent calls tools, but cannot attach, upload or approve. */
  agent?: boolean
  /** The token cannot create, change or delete any node. */
  readOnly?: boolean
  /**
   * The token's issue time in epoch milliseconds, or 0 if it has none. D1 compares it with the
   * user's `tokens_valid_from`. Absent for work that has no token, such as a stored turn.
   */
  issuedAt?: number
}
