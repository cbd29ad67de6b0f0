"""File formats: converts files and query results to `SourceTable` objects with unparsed cells."""
