"""Stores the metadata: catalogs, jobs, API keys, model versions and worker heartbeats."""
