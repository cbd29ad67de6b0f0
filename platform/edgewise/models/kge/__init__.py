"""The serving side of the knowledge graph embeddings."""
