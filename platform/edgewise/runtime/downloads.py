"""Parallel HTTP downloads with checksum verification and a progress bar."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from edgewise.atomic_files import write_atomically
from edgewise.errors import Unavailable


class Download(NamedTuple):
    """A URL, its destination path and, optionally, the expected SHA-256 hex digest of its content."""

    url: str
    path: Path
    sha256: str | None = None


def download_files(downloads: Sequence[Download], label: str) -> None:
    """Download files in parallel, showing a progress bar with `label`. Each file is written atomically.

    Raises:
        Unavailable: A request failed, or a file does not match its checksum.
    """
    with (
        httpx.Client(follow_redirects=True, timeout=60) as client,
        Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
        ) as progress,
        ThreadPoolExecutor(8) as pool,
    ):
        results = pool.map(lambda download: _download_file(client, download), downloads)
        for _ in progress.track(results, total=len(downloads), description=label):
            pass


def _download_file(client: httpx.Client, download: Download) -> None:
    # A mirror's URL may contain a password, so error messages include only the host.
    description = f"{download.path.name} from {httpx.URL(download.url).host}"
    try:
        response = client.get(download.url)
    except httpx.HTTPError as error:
        raise Unavailable(f"Cannot download {description}: {error}") from None
    if not response.is_success:
        raise Unavailable(f"Cannot download {description}: HTTP {response.status_code}")
    if download.sha256 not in (None, hashlib.sha256(response.content).hexdigest()):
        raise Unavailable(f"{description} does not match its checksum, and was discarded.")
    download.path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(download.path) as temporary_path:
        temporary_path.write_bytes(response.content)
