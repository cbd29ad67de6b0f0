"""The first run after installation: a wheel outside the checkout, and its downloads."""

import re
import shutil
import subprocess
import sys
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

import pytest

from stack import build_isolated_environment
from support.product import Product

ROOT = Path(__file__).parents[2]


@pytest.fixture
def file_server(tmp_path):
    """A directory, and the URL at which a local HTTP server serves it."""
    directory = tmp_path / "served"
    directory.mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield directory, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def install_wheel(directory):
    """Install the checkout into a new virtual environment that reuses this one's dependencies, and return `bin`."""
    source_directory = directory / "source"
    venv_directory = directory / "venv"
    ignore = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source_directory, ignore=ignore)
    venv.create(venv_directory, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", venv_directory / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-deps", source_directory], check=True)
    shutil.rmtree(source_directory)
    # Nested .pth files are not processed, so an editable installation of the checkout stays invisible.
    dependency_paths = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    (site_packages,) = venv_directory.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text("\n".join(dependency_paths))
    return venv_directory / "bin"


def test_installed_wheel_runs_the_demos_and_their_suggested_commands(tmp_path, file_server):
    directory, url = file_server
    with ZipFile(directory / "ml-latest-small.zip", "w") as archive:
        films = "".join(f"{item_id},Served Film {item_id} (1999),Drama\n" for item_id in range(1, 31))
        ratings = "".join(
            f"{user_id},{(user_id + offset) % 30 + 1},4.0,{10**9 + offset}\n"
            for user_id in range(1, 41)
            for offset in range(8)
        )
        archive.writestr("ml-latest-small/movies.csv", "movieId,title,genres\n" + films)
        archive.writestr("ml-latest-small/ratings.csv", "userId,movieId,rating,timestamp\n" + ratings)
    environment = build_isolated_environment(tmp_path / "home") | {
        "PATH": f"{install_wheel(tmp_path)}:/usr/bin:/bin",
        "EDGEWISE_MOVIELENS_URL": f"{url}/ml-latest-small.zip",
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "no-models"),
    }

    def run_shell(command):
        result = subprocess.run(
            command, shell=True, env=environment, cwd=directory, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    try:
        demo_output = run_shell("edgewise demo")
        assert "generated sample" in demo_output
        # pip would not uninstall numba's cache files.
        assert not list((tmp_path / "venv").rglob("*.nbi"))
        first_title = demo_output.split("Recommended for")[1].splitlines()[2].split("  ")[2].strip()
        curl_command, cypher_command = (
            line for line in demo_output.splitlines() if line.startswith(("  curl", "  edgewise cypher"))
        )
        assert first_title.startswith("The ")
        assert first_title in run_shell(curl_command)
        assert '"model":"blend"' in run_shell(curl_command)
        assert run_shell(cypher_command).count("\nThe ") == 5
        link = run_shell("edgewise console").strip()
        assert link in demo_output
        assert "render" in run_shell(f"curl --fail {link.partition('#')[0]}js/pages/playground.js")
        assert "forceSimulation" in run_shell(
            f"curl --fail {link.partition('#')[0]}vendor/d3/d3-force.min.js"
        )
        assert "Served Film" in run_shell("edgewise demo movielens").split("Recommended for")[1]
    finally:
        run_shell("edgewise down")


def test_jar_with_wrong_checksum_is_discarded(tmp_path, file_server):
    directory, url = file_server
    jar_list = (ROOT / "platform/edgewise/runtime/neo4j-jars.txt").read_text()
    for maven_path in re.findall(r"(?m)^\w+ +(\S+\.jar)$", jar_list):
        jar = directory / maven_path
        jar.parent.mkdir(parents=True, exist_ok=True)
        jar.write_text("not this jar")
    cache = tmp_path / "cache"
    process = Product(build_isolated_environment(tmp_path / "home")).spawn_cli(
        "up", EDGEWISE_CACHE=str(cache), EDGEWISE_MAVEN_REPOSITORY=url
    )
    error_output = process.communicate()[1]
    assert "GPL-3.0" in error_output
    assert "does not match its checksum" in error_output
    assert not list(cache.rglob("*.jar"))


def test_api_and_cli_import_neither_torch_nor_gensim():
    code = "import sys, edgewise.api.app, edgewise.cli; print({'torch', 'gensim'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
