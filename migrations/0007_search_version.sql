-- The oldest version of any row in `search`. The Worker rebuilds the index if its own is newer.
CREATE TABLE search_version (version INTEGER NOT NULL);
INSERT INTO search_version SELECT iif(EXISTS (SELECT 1 FROM nodes), 1, 2);
