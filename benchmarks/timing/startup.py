"""Times the startup of a command, of the stack and of the demo."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from edgewise.config.settings import Settings
from edgewise.errors import Unavailable
from edgewise.runtime.stack_plan import build_stack_plan
from edgewise.storage.connection import GraphStore
from stack import Stack, build_isolated_environment
from timing.measurements import BenchmarkCase, Measurement, measure_driver_import_ms, measure_median_ms


def time_neo4j_startup(home_directory: Path) -> float:
    """Return the seconds until the embedded Neo4j, started without other services, executes a query."""
    plan = build_stack_plan(Settings(home=home_directory), None)
    start_time = time.perf_counter()
    with subprocess.Popen(plan.services["neo4j"].command, stdout=subprocess.DEVNULL) as server:
        with GraphStore(plan.connection) as store:
            while server.poll() is None:
                time.sleep(0.1)
                with suppress(Unavailable):
                    store.run_text("RETURN 1")
                    break
        seconds = time.perf_counter() - start_time
        server.terminate()
    return seconds


def time_demo(stack: Stack) -> float:
    """Return the seconds until `edgewise demo` has printed its first recommendations and the console's link."""
    environment = stack.environment | {"PYTHONUNBUFFERED": "1"}
    start_time = time.perf_counter()
    with subprocess.Popen(
        stack.build_command("demo"), env=environment, stdout=subprocess.PIPE, text=True
    ) as demo:
        next(line for line in demo.stdout if "/console/" in line)
        seconds = time.perf_counter() - start_time
        demo.stdout.read()
    return seconds


def measure_startup(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the time of `--help`, of `demo` in a new home, and of `up` in an existing one."""
    help_ms = measure_median_ms(lambda: case.stack.run("--help"), repeat_count=7)
    yield Measurement("`edgewise --help`", help_ms, "ms", "`import neo4j`", measure_driver_import_ms())
    with TemporaryDirectory() as home_directory:
        stack = Stack(build_isolated_environment(home_directory))
        try:
            yield Measurement("`demo` in a new home, to its first list", time_demo(stack), "s")
            stack.run("down")
            neo4j_seconds = time_neo4j_startup(Path(home_directory))
            up_seconds = stack.time_command("up", "--detach")
            yield Measurement("`up` after `down`", up_seconds, "s", "Neo4j alone", neo4j_seconds)
        finally:
            stack.run("down")
