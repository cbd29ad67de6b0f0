"""Applies the numbered schema migrations. Each statement is idempotent, so an interrupted migration is repeated."""

from edgewise.errors import Conflict
from edgewise.storage.connection import GraphStore, list_query_names, load_query
from edgewise.storage.graph import papers
from edgewise.storage.registry import catalogs

#: The schema version that introduced the current rule for arXiv aliases.
_ARXIV_ALIAS_VERSION = 7


def list_migrations() -> list[str]:
    """Return the query names of the migrations, in order. Their count is the current schema version."""
    return [f"migrations/{name}" for name in list_query_names("migrations") if name[0].isdigit()]


def is_schema_current(store: GraphStore) -> bool:
    """Return whether the database has the schema version of this release."""
    return store.run("migrations/get_schema_state")[0]["version"] == len(list_migrations())


def migrate_schema(store: GraphStore) -> None:
    """Apply the migrations that the database does not have yet.

    Raises:
        Conflict: The database belongs to another application, or has the schema of a newer release.
    """
    version, has_nodes = store.run("migrations/get_schema_state")[0]
    migration_names = list_migrations()
    if version is None:
        if has_nodes:
            raise Conflict(
                "This Neo4j database contains data that is not Edgewise's, and Edgewise requires a dedicated one. "
                "Set EDGEWISE_NEO4J_URI to an empty database, or unset it to use the embedded one. "
                "To train on this graph, configure it as a connection and run `edgewise load --from-neo4j`."
            )
        version = 0
        store.run("migrations/record_schema_version", version=version)
    if version > len(migration_names):
        raise Conflict(f"This database has schema {version}, from a newer Edgewise. Upgrade Edgewise.")
    for next_version, name in enumerate(migration_names[version:], version + 1):
        for statement in load_query(name).strip().removesuffix(";").split(";\n"):
            store.change_schema(statement)
        if next_version == _ARXIV_ALIAS_VERSION:
            for catalog_name in catalogs.list_catalog_names(store):
                papers.migrate_arxiv_aliases(store, catalog_name)
        store.run("migrations/record_schema_version", version=next_version)
