"""The permissions that an API key can have."""

from typing import Literal

# Not a `type` alias, because `get_args(Scope)` and typer need the Literal itself.
Scope = Literal["read", "write", "users", "metrics", "admin"]
