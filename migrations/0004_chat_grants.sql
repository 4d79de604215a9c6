-- Viewer grants on files that were posted in a chat thread. A row is written in the same batch as its grant.
-- `member` is the platform's user id, or 'user:NAME' for a grant that predates this table.
-- `channel` is 'PLATFORM:ID', or 'PLATFORM' if the channel is unknown.
-- `checked_at` is when the cron handler last selected the membership for verification.
-- `confirmed_at` is the platform's time of the member's last message in the thread, in epoch milliseconds.
-- `state`: 'active' ends with the membership; 'ended' is granted again after rejoining; 'unmanaged' never changes,
-- because the user posted the file or the admin decided their access.
CREATE TABLE chat_grants (
  node INTEGER NOT NULL REFERENCES nodes (n) ON DELETE CASCADE,
  user TEXT NOT NULL,
  channel TEXT NOT NULL,
  member TEXT NOT NULL,
  confirmed_at INTEGER NOT NULL,
  state TEXT NOT NULL,
  checked_at INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (node, user)
) WITHOUT ROWID;
CREATE INDEX chat_grants_active ON chat_grants (channel, member) WHERE state = 'active';

-- When each member last left a channel, so that a delayed message grants nothing. The member '*' is every member.
CREATE TABLE chat_departures (
  channel TEXT NOT NULL,
  member TEXT NOT NULL,
  left_at INTEGER NOT NULL,
  PRIMARY KEY (channel, member)
) WITHOUT ROWID;

-- Chat conversations whose grants may predate `chat_grants`. The cron handler and roster reads process them.
CREATE TABLE chat_backfill_queue (
  conversation TEXT PRIMARY KEY,
  platform TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO chat_backfill_queue
  SELECT id, lower(creator) FROM conversations c
  WHERE creator IN ('SLACK', 'TELEGRAM') AND EXISTS (SELECT 1 FROM nodes WHERE conversation = c.id);
