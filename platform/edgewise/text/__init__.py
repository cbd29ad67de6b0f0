"""Tokenization, TF-IDF, sentence encoders and entity linking."""
