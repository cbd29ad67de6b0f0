"""The layout of a backup file. Member names and JSON keys are part of the stored format."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypedDict
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from edgewise.errors import Conflict, InvalidInput
from edgewise.storage import migrations
from edgewise.storage.backup import NodeRecord, Properties
from edgewise.storage.values import from_tagged_json, to_tagged_json

BACKUP_FORMAT = 1
MANIFEST_MEMBER = "manifest.json"
#: The node page with the version, model and load nodes. Data pages are numbered from 1.
REGISTRY_PAGE = 0
#: Backups use deflate level 1, which compresses no input more than about 230 times. Higher levels reach 1,000.
_MAX_COMPRESSION_RATIO = 300
#: A smaller backup may have any ratio, because another tool may have compressed it again.
_MIN_CHECKED_BYTES = 2**25

type PageKind = Literal["nodes", "edges"]


class CatalogEntry(TypedDict):
    """One catalog in the manifest.

    Attributes:
        folder: The directory of its members.
        catalog: The properties of its catalog node.
        pages: The number of data pages.
        counts: The numbers of `nodes` and `edges`.
    """

    folder: str
    catalog: Properties
    pages: int
    counts: dict[str, int]


class Manifest(TypedDict):
    """The table of contents, with the format, schema and package versions that wrote the backup."""

    format: int
    schema: int
    edgewise: str
    created_at: str
    catalogs: dict[str, CatalogEntry]
    keys: list[Properties]


def get_page_member(directory: str, kind: PageKind, page_number: int) -> str:
    """Return the member name of a page of nodes or edges."""
    return f"{directory}/{kind}/{page_number}.json"


def get_weights_prefix(directory: str, vector_property: str) -> str:
    """Return the prefix of the members with a version's weights. The chunk index follows it."""
    return f"{directory}/weights/{vector_property}/"


def has_weights(node: NodeRecord) -> bool:
    """Return whether a registry node is a version whose weights and vectors are complete."""
    return "Version" in node.labels and node.properties.get("state") in ("published", "held")


def write_json(archive: ZipFile, member: str, content: Any) -> None:
    """Write a JSON member, with type tags for the values that JSON cannot represent."""
    archive.writestr(member, json.dumps(content, default=to_tagged_json, separators=(",", ":")))


def read_member(archive: ZipFile, member: str) -> bytes:
    """Read a member up to its declared size. `ZipFile.read` would first decompress up to 1 GiB beyond it."""
    with archive.open(member) as stream:
        return stream.read(archive.getinfo(member).file_size)


def read_json(archive: ZipFile, member: str) -> Any:
    """Read a member that `write_json` wrote."""
    return json.loads(read_member(archive, member), object_hook=from_tagged_json)


def _check_expansion(archive: ZipFile, compressed_bytes: int) -> None:
    """Raise `BadZipFile` if the members would expand excessively from a file of `compressed_bytes`."""
    members = archive.infolist()
    for member in members:
        # zipfile cannot limit the output of other methods.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile(f"{member.filename} uses compression method {member.compress_type}, not deflate")
    total_bytes = sum(member.file_size for member in members)
    if total_bytes > max(_MIN_CHECKED_BYTES, _MAX_COMPRESSION_RATIO * compressed_bytes):
        raise BadZipFile(
            f"{compressed_bytes:,} bytes decompress to {total_bytes:,}, over the maximum ratio of "
            f"{_MAX_COMPRESSION_RATIO}"
        )


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Open a backup for reading.

    Raises:
        InvalidInput: The file is damaged or is not a backup. This includes read errors in the `with` block.
        Conflict: A later release wrote the file.
    """
    try:
        with ZipFile(path) as archive:
            _check_expansion(archive, path.stat().st_size)
            manifest: Manifest = read_json(archive, MANIFEST_MEMBER)
            if manifest["format"] > BACKUP_FORMAT or manifest["schema"] > len(migrations.list_migrations()):
                raise Conflict(
                    f"{path} was written by Edgewise {manifest['edgewise']}. Upgrade Edgewise to restore it."
                )
            yield archive, manifest
    except (BadZipFile, KeyError, zlib.error, EOFError, json.JSONDecodeError) as error:
        raise InvalidInput(f"{path} is damaged, or is not an Edgewise backup: {error}") from None
