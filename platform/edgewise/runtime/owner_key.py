"""Registers the embedded stack's owner key, and replaces a generated key that must no longer be used."""

import secrets

from edgewise.config.home import HomeDirectory
from edgewise.errors import Conflict
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import keys


def register_owner_key(store: GraphStore, home: HomeDirectory, configured_key: str | None) -> str:
    """Register the configured key, or else the home's generated key, as the owner key.

    Args:
        store: The database that holds the keys.
        home: The home directory of the stack.
        configured_key: The value of EDGEWISE_API_KEY, if it is set.

    Returns:
        The secret of the owner key. It is newly generated if the previous generated key was revoked.

    Raises:
        Conflict: `configured_key` is revoked or belongs to a key that is not an owner key.
    """
    home_secrets = home.get_secrets()
    secret = configured_key or home_secrets["api_key"]
    if keys.set_owner_key(store, home_secrets["id"], secret):
        if secret != home_secrets["api_key"]:
            # The replaced key must not become valid again at a start without EDGEWISE_API_KEY.
            _regenerate_key(home)
        return secret
    if configured_key:
        raise Conflict(
            f"{keys.OWNER_KEY_REJECTED_MESSAGE} Set it to a new value, or unset it to get a generated key."
        )
    _regenerate_key(home)
    return register_owner_key(store, home, None)


def _regenerate_key(home: HomeDirectory) -> None:
    home.write_json("secrets", home.get_secrets() | {"api_key": secrets.token_hex(32)})
