"""The embedded stack: downloads, starts, supervises and stops Neo4j, the broker, the workers and the API."""
