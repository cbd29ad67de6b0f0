"""Every Cypher query that Edgewise runs, as files."""
