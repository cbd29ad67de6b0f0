"""HTTP requests and responses, catalog settings and limits."""
