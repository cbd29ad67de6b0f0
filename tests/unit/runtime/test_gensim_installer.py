import subprocess
import sys
import sysconfig
import tarfile

import pytest

from edgewise.errors import Unavailable
from edgewise.runtime import gensim_installer


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """The only source of packages that pip sees."""
    directory = tmp_path / "packages"
    directory.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(directory))
    return directory


def test_missing_compiler_is_named_with_its_package(monkeypatch):
    monkeypatch.setenv("CXX", "absent-compiler -pthread")
    with pytest.raises(Unavailable, match=r"C\+\+ compiler \(CXX=absent-compiler\).*build-essential"):
        gensim_installer.check_build_prerequisites()


def test_missing_headers_are_named_with_their_package(tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(Unavailable, match=rf"Python\.h.*python{sysconfig.get_python_version()}-dev"):
        gensim_installer.check_build_prerequisites()


def test_archive_with_wrong_checksum_is_not_built(tmp_path, package_directory):
    marker = tmp_path / "executed"
    setup_script = tmp_path / "setup.py"
    setup_script.write_text(f"open({str(marker)!r}, 'w')")
    name = f"gensim-{gensim_installer.VERSION}"
    with tarfile.open(package_directory / f"{name}.tar.gz", "w:gz") as archive:
        archive.add(setup_script, f"{name}/setup.py")
    with pytest.raises(Unavailable, match="DO NOT MATCH THE HASHES"):
        gensim_installer.install_gensim(tmp_path / "cache", lambda stage, fraction: None)
    assert not marker.exists()
    assert not list(tmp_path.rglob("*.whl"))


def test_command_does_nothing_if_gensim_is_installed(package_directory):
    output = subprocess.check_output([sys.executable, "-m", "edgewise", "install-gensim"], text=True)
    assert output == "gensim is already installed.\n"
