"""The route handlers. Importing a module adds its routes to `ROUTES`."""

from edgewise.api.routes import (  # noqa: F401
    catalogs,
    events,
    exploration,
    items,
    jobs,
    keys,
    recommendations,
    server,
    versions,
)
from edgewise.api.routing import ROUTES

__all__ = ["ROUTES"]
