"""Rejects writes before Neo4j's disk is full, because a failed write makes Neo4j panic."""

import math
import shutil
import time
from pathlib import Path

from edgewise.config.home import HomeDirectory
from edgewise.config.settings import Settings
from edgewise.errors import DiskFull

_MIB = 2**20
#: Space for a checkpoint, which writes the changes of up to 250 MB of transaction log to the store files.
_DEFAULT_RESERVE_BYTES = 1024 * _MIB
#: Deletions and job bookkeeping may use the reserve, except for this fraction of it.
_CRITICAL_FRACTION = 1 / 16
_CACHE_SECONDS = 0.05


class DiskGuard:
    """Checks the disk of the embedded Neo4j, or of `neo4j_data_directory`. With neither, every check passes."""

    def __init__(self, settings: Settings, directory: Path | None = None) -> None:
        self._directory = directory or _find_data_directory(settings)
        self._reserve_mb = settings.disk_reserve_mb
        self._free_bytes = math.inf
        self._reserve_bytes = 0.0
        self._cache_expiry_time = -math.inf

    def has_space(self, use_reserve: bool = False) -> bool:
        """Return whether a write is allowed. `use_reserve` is for deletions and bookkeeping."""
        if self._directory is not None and (now := time.monotonic()) > self._cache_expiry_time:
            usage = shutil.disk_usage(self._directory)
            default_bytes = min(_DEFAULT_RESERVE_BYTES, usage.total / 4)
            self._reserve_bytes = default_bytes if self._reserve_mb is None else self._reserve_mb * _MIB
            self._free_bytes = usage.free
            self._cache_expiry_time = now + _CACHE_SECONDS
        return self._free_bytes >= self._reserve_bytes * (_CRITICAL_FRACTION if use_reserve else 1)

    def require_space(self, use_reserve: bool = False) -> None:
        """Raise `DiskFull` unless `has_space(use_reserve)`."""
        if not self.has_space(use_reserve):
            raise DiskFull(
                f"Neo4j's disk is full: {self._free_bytes / _MIB:,.0f} MiB are free. Writes are rejected until "
                f"{self._reserve_bytes / _MIB:,.0f} MiB are free (EDGEWISE_DISK_RESERVE_MB)."
            )


def _find_data_directory(settings: Settings) -> Path | None:
    if settings.neo4j_data_directory is not None:
        return settings.neo4j_data_directory
    if settings.neo4j_uri is None:
        return None
    embedded_uri = HomeDirectory(settings.home).get_addresses().get("neo4j_uri")
    if settings.neo4j_uri != embedded_uri:
        return None
    # The data directory may be a mount point, and does not exist before the first start.
    data_directory = settings.home / "neo4j" / "data"
    return data_directory if data_directory.exists() else settings.home
