// Creates a catalog's full-text index. A label cannot be a parameter, so the caller substitutes it.
// Parameters: $name, $analyzer.
// Returns: nothing.
// May use the disk reserve.
CREATE FULLTEXT INDEX $name IF NOT EXISTS FOR (item:`<label>`)
ON EACH [item.title, item.text, item.authors, item.keywords, item.ew_title, item.ew_text, item.ew_authors,
  item.ew_keywords]
OPTIONS {indexConfig: {`fulltext.analyzer`: $analyzer}}
