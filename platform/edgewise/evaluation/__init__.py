"""Offline metrics and evaluators for held-out interactions, citations, impressions and triples."""
