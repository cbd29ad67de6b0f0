import json
import tracemalloc
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from edgewise.errors import InvalidInput
from edgewise.services.backup.archive import MANIFEST_MEMBER, open_backup

MANIFEST = {"format": 1, "schema": 6}
PADDING_BYTES = 2**25


def write_backup(path, padding_bytes, compression=ZIP_DEFLATED, level=9, declared_size=None):
    with ZipFile(path, "w", compression, compresslevel=level) as archive:
        archive.writestr(MANIFEST_MEMBER, json.dumps(MANIFEST) + " " * padding_bytes)
        if declared_size:
            archive.getinfo(MANIFEST_MEMBER).file_size = declared_size


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"padding_bytes": PADDING_BYTES}, "maximum ratio"),
        ({"padding_bytes": PADDING_BYTES, "declared_size": 100}, "CRC"),
        ({"padding_bytes": 0, "compression": ZIP_BZIP2}, "compression method"),
    ],
)
def test_decompression_bomb_is_rejected_without_expanding_it(tmp_path, options, expected_message):
    path = tmp_path / "backup.zip"
    write_backup(path, **options)
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match=expected_message), open_backup(path):
            pass
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < PADDING_BYTES / 8


def test_highest_ratio_of_the_backup_writer_is_accepted(tmp_path):
    path = tmp_path / "backup.zip"
    write_backup(path, PADDING_BYTES, level=1)
    with open_backup(path) as (_, manifest):
        assert manifest == MANIFEST
