"""Clients of the HTTP API: `Transport`, which the CLI uses directly, and the typed `edgewise.Client`."""
