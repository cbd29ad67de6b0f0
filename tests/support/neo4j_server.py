"""Selects the Neo4j server of the shared test stack: the embedded one, unless the environment names another.

EDGEWISE_TEST_NEO4J_IMAGE names a Docker image, such as neo4j:latest, for testcontainers to start.
EDGEWISE_TEST_NEO4J_URI and EDGEWISE_TEST_NEO4J_PASSWORD name an empty database that the tests may write to.
"""

import os
import secrets
from contextlib import contextmanager


@contextmanager
def provide_neo4j_settings():
    """Yield the environment variables that select the server. They are empty for the embedded one."""
    if image := os.environ.get("EDGEWISE_TEST_NEO4J_IMAGE"):
        from testcontainers.community.neo4j import Neo4jContainer

        container = Neo4jContainer(image, password=secrets.token_hex(16))
        with container.with_env("NEO4J_dbms_usage__report_enabled", "false"):
            yield {
                "EDGEWISE_NEO4J_URI": container.get_connection_url(),
                "EDGEWISE_NEO4J_PASSWORD": container.password,
            }
    else:
        names = ("NEO4J_URI", "NEO4J_PASSWORD")
        yield {
            f"EDGEWISE_{name}": value for name in names if (value := os.environ.get(f"EDGEWISE_TEST_{name}"))
        }
