"""Backup of catalogs to a zip file, and restore into any Neo4j. docs/operations.md specifies the format."""
