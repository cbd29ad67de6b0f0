"""Stores a model as a new version, for training jobs and for imported vectors."""
