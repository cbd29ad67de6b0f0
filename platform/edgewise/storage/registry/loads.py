"""Records of incomplete loads. A record exists from before a load's first batch until after its last."""

from collections.abc import Sequence

from edgewise.storage.connection import GraphStore

#: A load without a heartbeat for this long is considered interrupted.
LOAD_TIMEOUT_SECONDS = 600


def begin_load(
    store: GraphStore, catalog_name: str, load_id: str, kind: str, arguments: Sequence[str]
) -> None:
    """Record a load as incomplete.

    Args:
        store: The database.
        catalog_name: The target catalog.
        load_id: A fingerprint of the loaded content.
        kind: The data kind, such as `interactions`.
        arguments: The command-line arguments after `kind` that repeat the load.
    """
    store.run(
        "registry/loads/begin_load", catalog=catalog_name, id=load_id, kind=kind, arguments=[*arguments]
    )


def renew_load(store: GraphStore, catalog_name: str, arguments: Sequence[str]) -> None:
    """Update the heartbeat of the load that began with `arguments`."""
    store.run("registry/loads/renew_load", catalog=catalog_name, arguments=[*arguments])


def end_load(store: GraphStore, catalog_name: str, load_id: str) -> None:
    """Delete the record of a load that has completed."""
    store.run("registry/loads/end_load", catalog=catalog_name, id=load_id)


def has_active_load(store: GraphStore, catalog_name: str) -> bool:
    """Return whether a load is running, as opposed to completed or interrupted."""
    records = store.run(
        "registry/loads/has_active_load", catalog=catalog_name, timeout_seconds=LOAD_TIMEOUT_SECONDS
    )
    return records[0]["is_active"]
