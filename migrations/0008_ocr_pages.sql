-- The pages of a file that need OCR. `object` is the file's R2 key, which re-extraction keeps.
-- `address` locates the page's image in the file, and `outcome` is NULL until OCR has read it.
CREATE TABLE ocr_pages (
  object TEXT NOT NULL,
  address TEXT NOT NULL,
  page INTEGER NOT NULL,
  outcome TEXT,
  PRIMARY KEY (object, address)
);

-- Finds the files that an older version of the extractors stored. Version 0.1.0 wrote no version.
CREATE INDEX files_by_extraction_version ON files (ifnull(details ->> 'extractionVersion', 1));
