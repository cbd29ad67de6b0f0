"""A temporary stack for benchmarks and tests, controlled through the CLI and HTTP."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil
from neo4j import GraphDatabase, Session

from edgewise.config.home import HomeDirectory
from edgewise.config.settings import Settings
from edgewise.runtime.processes import ProcessIdentity, signal_process_group


@dataclass
class Stack:
    """The stack in the home directory that `environment` names."""

    environment: dict[str, str]

    def build_command(self, *arguments: object) -> list[str]:
        """Return the argument list that runs `edgewise ARGUMENTS` with this interpreter."""
        return [sys.executable, "-m", "edgewise", *map(str, arguments)]

    def run(self, *arguments: object) -> str:
        """Run `edgewise ARGUMENTS` and return its standard output."""
        command = self.build_command(*arguments)
        return subprocess.run(
            command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def time_command(self, *arguments: object) -> float:
        """Return the wall-clock seconds of `edgewise ARGUMENTS`."""
        start_time = time.perf_counter()
        self.run(*arguments)
        return time.perf_counter() - start_time

    @cached_property
    def settings(self) -> Settings:
        """The connection settings that `edgewise env` prints."""
        lines = (line.removeprefix("export EDGEWISE_").split("=", 1) for line in self.run("env").splitlines())
        return Settings(**{name.lower(): value.strip("'") for name, value in lines})

    @cached_property
    def http(self) -> httpx.Client:
        """An authenticated client whose paths are relative to `/v1/catalogs/`."""
        return httpx.Client(
            base_url=f"{self.settings.url}/v1/catalogs/",
            headers={"Authorization": f"Bearer {self.settings.api_key}"},
            timeout=300,
            trust_env=False,
            event_hooks={"response": [httpx.Response.raise_for_status]},
        )

    @cached_property
    def bolt(self) -> Session:
        """A session of the Neo4j driver."""
        auth = self.settings.neo4j_user, self.settings.neo4j_password
        self._driver = GraphDatabase.driver(
            self.settings.neo4j_uri, auth=auth, notifications_min_severity="OFF"
        )
        return self._driver.session(database=self.settings.neo4j_database)

    @property
    def home(self) -> HomeDirectory:
        """The stack's home directory."""
        return HomeDirectory(Path(self.environment["EDGEWISE_HOME"]))

    @property
    def services(self) -> dict[str, ProcessIdentity]:
        """The process group leader of each started service, by service name."""
        return self.home.read_json("running").get("services", {})

    def get_job(self, job_id: str) -> dict[str, Any]:
        """Fetch a job from the API."""
        return self.http.get(f"{self.settings.url}/v1/jobs/{job_id}").json()

    def get_resource_usage(self, service: str) -> tuple[float, float]:
        """Return the cumulative CPU seconds and the resident gigabytes of a service and its child processes."""
        leader = psutil.Process(self.services[service][0])
        cpu_seconds = 0.0
        resident_bytes = 0
        for process in [leader, *leader.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                cpu_seconds += sum(process.cpu_times()[:4])
                resident_bytes += process.memory_info().rss
        return cpu_seconds, resident_bytes / 2**30


def build_isolated_environment(home: object) -> dict[str, str]:
    """Return the current environment without the settings that could select a stack other than `home`'s."""
    shared_settings = ("EDGEWISE_CACHE", "EDGEWISE_MAVEN_REPOSITORY")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in shared_settings or "EDGEWISE_" not in name
    }
    return inherited | {"EDGEWISE_HOME": str(home)}


@contextmanager
def start_stack(home: Path, clean_shutdown: bool = True, **settings: str) -> Iterator[Stack]:
    """Start a stack in `home`, with `settings` as additional environment variables, and stop it on exit."""
    # SIGTERM raises KeyboardInterrupt, so that the `finally` block runs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stack = Stack(build_isolated_environment(home) | settings)
    try:
        stack.run("up", "--detach")
        yield stack
    finally:
        # A clean shutdown of Neo4j takes ten seconds, and is unnecessary if the data will be deleted.
        if not clean_shutdown and (neo4j := stack.services.get("neo4j")):
            signal_process_group(neo4j, signal.SIGKILL)
        stack.run("down")


@contextmanager
def start_temporary_stack(**settings: str) -> Iterator[Stack]:
    """Like `start_stack`, in a home directory that is deleted on exit."""
    with TemporaryDirectory() as home, start_stack(Path(home), clean_shutdown=False, **settings) as stack:
        yield stack
