"""Key2Vec at serving time: candidate extraction, phrase embeddings, theme weights and PageRank."""
