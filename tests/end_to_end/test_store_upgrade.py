"""Upgrades a home that Edgewise 0.1.0 wrote.

The archive holds the data directory of a Neo4j 5.26 server that was stopped with SIGKILL, and `expected.json`,
the ids that three commands printed before that. Its catalog has a `bigi` model, a vector and a full-text index.
"""

import json
import shutil
import tarfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from edgewise.config.home import HomeDirectory
from edgewise.config.settings import Settings
from edgewise.errors import Conflict, Unavailable
from edgewise.runtime import neo4j_server, store_upgrade
from edgewise.storage import connection
from stack import start_stack
from support.product import Product


@pytest.fixture
def home(tmp_path):
    with tarfile.open(Path(__file__).with_name("home-neo4j-5.26.tar.xz")) as archive:
        archive.extractall(tmp_path / "home", filter="data")
    return HomeDirectory(tmp_path / "home")


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_up_upgrades_the_store_and_keeps_the_original(home):
    original_files = read_files(home.path / "neo4j")
    with start_stack(home.path, clean_shutdown=False) as stack:
        product = Product(stack.environment)
        for command in json.loads((home.path / "expected.json").read_text()):
            rows = product.run_cli(*command["arguments"]).stdout.splitlines()[1:]
            assert [row.split()[0] for row in rows] == command["ids"]
        assert "neo4j-before-" in product.run_cli("doctor").stdout
    (previous_store,) = home.path.glob("neo4j-before-*")
    assert read_files(previous_store) == original_files
    assert store_upgrade.get_outdated_version(home) is None


def test_failed_upgrade_leaves_the_store_unchanged(home, monkeypatch):
    (home.path / "neo4j/data/databases/neo4j/neostore").write_bytes(b"corrupt" * 2000)
    original_files = read_files(home.path / "neo4j")
    monkeypatch.setattr(store_upgrade, "_DATABASE_TIMEOUT_SECONDS", 0)
    # Neo4j takes seconds to reject each query to a database that it could not open.
    monkeypatch.setattr(connection, "_RETRY_DELAYS_SECONDS", [])
    settings = Settings(home=home.path)
    with pytest.raises(Unavailable, match=r"from Neo4j 5\.26 .* is unchanged"):
        store_upgrade.upgrade_store(settings, neo4j_server.fetch_jars(settings))
    assert read_files(home.path / "neo4j") == original_files
    assert {path.name for path in home.path.iterdir() if path.is_dir()} == {"neo4j", "logs"}
    assert not home.read_stack_record()


def test_insufficient_disk_space_is_reported_before_copying(home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: Mock(free=2**20))
    with pytest.raises(Unavailable, match="GiB is free"):
        store_upgrade.upgrade_store(Settings(home=home.path), [])
    assert not (home.path / "upgrade").exists()


def test_upgrade_interrupted_between_renames_completes_at_next_start(home):
    staging = HomeDirectory(home.path / "upgrade")
    staging.write_json("completed", {"from": "5.26"})
    (home.path / "neo4j/server-version").write_text(neo4j_server.get_version())
    expected_files = read_files((home.path / "neo4j").rename(staging.path / "neo4j"))
    store_upgrade.upgrade_store(Settings(home=home.path), [])
    assert read_files(home.path / "neo4j") == expected_files
    assert not staging.path.exists()


def test_store_from_a_newer_server_is_rejected(home):
    (home.path / "neo4j/server-version").write_text("2099.01.0")
    with pytest.raises(Conflict, match=r"requires Neo4j 2099\.01\.0"):
        store_upgrade.upgrade_store(Settings(home=home.path), [])
