"""Identifies erased users by a salted digest of their id, so that replaying a log cannot recreate them."""

from collections.abc import Iterable
from hashlib import sha256

from edgewise.storage.connection import CatalogTransaction


def hash_user_id(salt: str, user_id: str) -> str:
    """Return the id of a user's tombstone in a catalog with `salt`."""
    return sha256(f"{salt}{user_id}".encode()).hexdigest()


def compute_tombstone_id(transaction: CatalogTransaction, user_id: str) -> str:
    """Return the id of a user's tombstone in the locked catalog."""
    return hash_user_id(transaction.catalog_properties["salt"], user_id)


def find_erased_users(transaction: CatalogTransaction, user_ids: Iterable[str]) -> set[str]:
    """Return those of `user_ids` that have a tombstone in the locked catalog."""
    if not transaction.catalog_properties["erasures"]:
        return set()
    user_by_digest = {compute_tombstone_id(transaction, user_id): user_id for user_id in set(user_ids)}
    stored_digests = transaction.run("graph/erasure/find_tombstones", ids=list(user_by_digest))[0]["ids"]
    return {user_by_digest[digest] for digest in stored_digests}
