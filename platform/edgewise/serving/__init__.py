"""Turns model scores into responses: retrieval, filtering, reranking and explanations."""
