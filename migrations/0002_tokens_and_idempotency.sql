-- Tokens issued before this time, in epoch milliseconds, are rejected. Enabling a disabled user sets it.
ALTER TABLE users ADD COLUMN tokens_valid_from INTEGER NOT NULL DEFAULT 0;

-- Admin requests that carried an Idempotency-Key. A request inserts its row before it executes, and
-- `response` is NULL until it has finished. `response` is encrypted, because it can be a token.
-- Each write transaction of the request sets `has_written`. `claim_id` is NULL if it then failed.
CREATE TABLE idempotent_responses (
  key_digest TEXT PRIMARY KEY,
  created INTEGER NOT NULL,
  fingerprint TEXT NOT NULL,
  claim_id TEXT,
  has_written INTEGER NOT NULL DEFAULT 0,
  response TEXT
);
CREATE INDEX idempotent_responses_by_age ON idempotent_responses (created);
