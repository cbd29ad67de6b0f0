"""Runs Cypher that a user supplies, with or without a read-only restriction."""
