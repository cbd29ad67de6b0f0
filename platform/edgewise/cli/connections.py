"""Connects a command to the running stack, or to the services that the settings name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgewise.client.transport import Transport
    from edgewise.storage.connection import GraphStore


def connect_api() -> Transport:
    """Return an HTTP transport for the API."""
    from edgewise.client.transport import Transport
    from edgewise.config.home import load_connection_settings

    return Transport(load_connection_settings())


def open_store() -> GraphStore:
    """Return a connection to Neo4j, for use as a context manager."""
    from edgewise.config.home import load_connection_settings
    from edgewise.storage.connection import GraphStore

    return GraphStore(load_connection_settings())
