"""Argument validation and import cost of the package entry point."""

import subprocess
import sys

import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options

CLEAN_CSV = "user,item,weight,at\nu1,a,4.5,2024-01-31 10:00:00\nu2,b,1200,2024-02-01 11:00:00\n"


def test_invalid_path_kind_or_time_zone_is_rejected(tmp_path, write_file):
    truncated_path = write_file("cut.csv.gz", CLEAN_CSV)
    truncated_path.write_bytes(truncated_path.read_bytes()[:-9])
    for arguments, expected in [
        (("items", [tmp_path / "absent.csv"]), "No such file"),
        (("items", [tmp_path]), "is a directory"),
        (("items", [truncated_path]), "gzip"),
        (("items", []), "at least one"),
        (("things", [truncated_path]), "one of interactions"),
        (("items", [truncated_path], "Mars/Olympus"), "time zone"),
    ]:
        with pytest.raises(InvalidInput, match=expected):
            read(*arguments)


def test_package_import_does_not_import_polars():
    code = "import sys, edgewise.readers, edgewise.data.paper_identifiers; sys.exit('polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("options", ["Europe/Berlin", Options(zone="Europe/Berlin", decimal="point")])
def test_documented_usage_returns_frames_and_notes(write_file, options):
    tables = read("interactions", [write_file("events.csv", CLEAN_CSV)], options)
    assert tables.interactions["at"].dt.hour().to_list() == [9, 10]
    assert tables.notes == ()
    assert sum(map(len, tables.events)) == 2
