"""Checks of the container files that need no Docker engine. test_services.py runs the services' commands."""

import os
import re
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
RUNTIME_DIRECTORY = ROOT / "platform" / "edgewise" / "runtime"
COMPOSE_TEXT = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE_TEXT)["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def run_create_env(directory, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    subprocess.run([ROOT / "docker" / "create-env"], cwd=directory, env=environment, check=True)
    return dict(line.split("=", 1) for line in (directory / ".env").read_text().splitlines())


def test_create_env_sets_required_variables_once(tmp_path):
    variables = run_create_env(tmp_path)
    secrets = {variables[name] for name in re.findall(r"\$\{(\w+):\?", COMPOSE_TEXT)}
    assert [len(secret) for secret in secrets] == [64] * 3
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert int(variables["CONTAINER_UID"]) == (tmp_path / "data").stat().st_uid != 0
    content = (tmp_path / ".env").read_bytes()
    run_create_env(tmp_path)
    assert (tmp_path / ".env").read_bytes() == content


def test_create_env_keeps_existing_values(tmp_path):
    (tmp_path / ".env").write_text("export NEO4J_PASSWORD=first\nTORCH_INDEX=no-line-break")
    variables = run_create_env(tmp_path, BROKER_PASSWORD="from-the-environment")
    assert variables.keys() == {"export NEO4J_PASSWORD", "TORCH_INDEX", "EDGEWISE_API_KEY", "CONTAINER_UID"}
    assert (variables["export NEO4J_PASSWORD"], variables["TORCH_INDEX"]) == ("first", "no-line-break")


def test_neo4j_container_matches_embedded_server():
    """The embedded server rejects unknown settings, so this also validates the container's setting names."""
    jars = (RUNTIME_DIRECTORY / "neo4j-jars.txt").read_text()
    (version,) = re.findall(r" org/neo4j/neo4j/([^/]+)/", jars)
    assert SERVICES["neo4j"]["image"] == f"neo4j:{version}-community"
    embedded = dict(re.findall(r"(?m)^([\w.]+)=(.*)$", (RUNTIME_DIRECTORY / "neo4j.conf").read_text()))
    container = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): value
        for name, value in SERVICES["neo4j"]["environment"].items()
        if name != "NEO4J_AUTH"
    }

    def omit_host_settings(settings):
        return {
            name: value
            for name, value in settings.items()
            if not re.search("memory|address|directories", name)
        }

    assert omit_host_settings(container) == omit_host_settings(embedded)


def test_services_mount_working_directory_and_read_env_file():
    (working_directory,) = re.findall(r"(?m)^WORKDIR (.*)$", DOCKERFILE)
    services = {name: service for name, service in SERVICES.items() if "build" in service}
    assert services.keys() == {"api", "trainer", "gpu-trainer", "upkeep", "beat"}
    for service in services.values():
        assert f"./data:{working_directory}" in service["volumes"]
        assert [entry["path"] for entry in service["env_file"]] == [".env"]


def test_dockerfile_sources_are_in_build_context():
    sources = [
        source for line in re.findall(r"(?m)^COPY ([^-].*) \S+$", DOCKERFILE) for source in line.split()
    ]
    assert "requirements.lock" in sources
    for source in sources:
        assert (ROOT / source).exists()
        assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
    assert set(re.findall(r"FROM python:([\d.]+)", DOCKERFILE)) == {
        (ROOT / ".python-version").read_text().strip()
    }
