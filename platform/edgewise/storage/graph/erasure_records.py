"""Finds the users of a backup who were erased after it was taken.

A catalog's tombstones are deleted when it is dropped, and one is deleted when its user is readmitted. In both cases
an `ErasureRecord` node keeps the salted digest, so that a restore still excludes the erased data.
"""

from collections import defaultdict
from datetime import datetime
from typing import Any

from edgewise.storage.batches import split_batches
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph.tombstones import hash_user_id


class ErasureIndex:
    """The erasures that a database knows for one catalog of a backup.

    They come from catalogs with the same name, and from restored copies, which have the same salt.

    Args:
        store: The target database.
        catalog_properties: The properties of the catalog in the backup.
        backup_time: When the backup was taken.
    """

    def __init__(self, store: GraphStore, catalog_properties: dict[str, Any], backup_time: datetime) -> None:
        self._store = store
        self._salt = catalog_properties["salt"]
        #: By salt and digest: whether the user's new events are still rejected. The latest record applies.
        self._blocked: dict[str, dict[str, bool]] = defaultdict(dict)
        parameters = {"name": catalog_properties["name"], "salt": self._salt, "since": backup_time}
        for salt, digest, blocked in store.run("backup/get_erasures", **parameters):
            self._blocked[salt][digest] = blocked
        self._tombstones = {
            digest for digest, blocked in self._blocked.get(self._salt, {}).items() if blocked
        }

    def __bool__(self) -> bool:
        return bool(self._blocked)

    def exclude_user(self, user_id: str) -> bool:
        """Return whether a user was erased. If so, `write_tombstones` includes the user, unless readmitted."""
        matches = [
            blocked_by_digest[digest]
            for salt, blocked_by_digest in self._blocked.items()
            if (digest := hash_user_id(salt, user_id)) in blocked_by_digest
        ]
        if any(matches):
            self._tombstones.add(hash_user_id(self._salt, user_id))
        return bool(matches)

    def write_tombstones(self, catalog_name: str) -> int:
        """Make the restored catalog reject the events of the erased users, and return their number."""
        for digests in split_batches(list(self._tombstones)):
            self._store.run("backup/create_tombstones", catalog=catalog_name, digests=digests)
        return len(self._tombstones)
