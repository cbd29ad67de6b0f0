"""Locations and file formats of the fixtures. Imports nothing from Edgewise."""

import gzip
import json
from pathlib import Path

from safetensors.numpy import load

FIXTURE_DIRECTORY = Path(__file__).resolve().with_name("fixtures")
WEIGHTS_DIRECTORY = FIXTURE_DIRECTORY / "weights"
BACKUP_PATH = FIXTURE_DIRECTORY / "backup-schema-6.zip"


def read_json(name):
    return json.loads((FIXTURE_DIRECTORY / name).read_text(encoding="utf-8"))


def write_json(name, content, indent=1):
    (FIXTURE_DIRECTORY / name).write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")


def list_weight_fixtures():
    return sorted(path.stem for path in WEIGHTS_DIRECTORY.glob("*.json"))


def read_weights(name):
    return gzip.decompress((WEIGHTS_DIRECTORY / f"{name}.safetensors.gz").read_bytes())


def write_weights(name, data):
    (WEIGHTS_DIRECTORY / f"{name}.safetensors.gz").write_bytes(gzip.compress(data, mtime=0))


def read_stored_objects(data):
    """Return the layout entry, with `kind` and `fields`, of each dataclass in a format 1 weights file."""
    objects = []

    def collect_object(entry):
        if entry.keys() == {"kind", "fields"}:
            objects.append(entry)
        return entry

    json.loads(load(data)["layout"].tobytes(), object_hook=collect_object)
    return objects
