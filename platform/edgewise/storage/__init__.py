"""The storage layer: all access to Neo4j and the task broker. No other package imports the Neo4j driver."""

import sys
from importlib import import_module

# The driver imports pandas if it is installed, which doubles the startup time of every command and service.
if "pandas" not in sys.modules:
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        import_module("neo4j")
    finally:
        del sys.modules["pandas"]
