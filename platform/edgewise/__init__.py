"""Edgewise: recommendations on a Neo4j graph."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgewise.client.server import Client

__all__ = ["Client"]


def __getattr__(name: str) -> type[Client]:
    """Import `Client` lazily, because it imports Polars, which most CLI commands do not need."""
    if name != "Client":
        raise AttributeError(f"module 'edgewise' has no attribute {name!r}")
    from edgewise.client.server import Client

    return Client
