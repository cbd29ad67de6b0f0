"""One reader per data kind, each with a `read_dataset(sources, options)` that returns `ParsedTables`."""
