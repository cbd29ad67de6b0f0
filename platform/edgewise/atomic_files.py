"""Atomic file replacement."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edgewise.errors import InvalidInput


def require_parent_directory(path: Path) -> None:
    """Raise `InvalidInput` unless the parent directory of `path` exists."""
    if not path.parent.is_dir():
        raise InvalidInput(f"Cannot write {path}: the directory {path.parent} does not exist.")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds, and deleted otherwise.

    Raises:
        InvalidInput: The parent directory of `path` does not exist.
    """
    require_parent_directory(path)
    with TemporaryDirectory(dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory, path.name)
        yield temporary_path
        temporary_path.replace(path)
