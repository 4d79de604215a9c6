-- Work that runs outside a request, one step at a time. A row is deleted when its task finishes.
-- `attempts` counts the starts of the current step, and `due` is the earliest time of the next one.
CREATE TABLE background_tasks (
  kind TEXT NOT NULL,
  subject TEXT NOT NULL,
  due INTEGER NOT NULL DEFAULT 0,
  attempts INTEGER NOT NULL DEFAULT 0,
  completed INTEGER NOT NULL DEFAULT 0,
  total INTEGER NOT NULL DEFAULT 0,
  state TEXT,
  PRIMARY KEY (kind, subject)
) WITHOUT ROWID;
CREATE INDEX background_tasks_by_due ON background_tasks (due);
