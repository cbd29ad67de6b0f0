"""Writes the snapshot of the public surface. Runs against the release only; see ../README.md."""

from compatibility.fixture_files import write_json
from compatibility.public_surface import list_public_surface

if __name__ == "__main__":
    write_json("public-surface.json", list_public_surface())
