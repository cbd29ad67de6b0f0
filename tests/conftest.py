import os
from pathlib import Path

import pytest

# Disable the JVM's optimizing compiler: it uses half of the CPU, and a test's Neo4j exits before it benefits.
# Skip bytecode verification too: the suite starts the same checksummed jars many times.
os.environ.setdefault(
    "JAVA_TOOL_OPTIONS",
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote",
)
# Test datasets are small, and idle OpenMP and BLAS threads would busy-wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["support.stack_fixtures"]

TEST_DIRECTORY = Path(__file__).parent
#: The first test process runs the tests under these paths, and the second all others. Both take about as long.
FIRST_PROCESS_PATHS = (
    "integration/api",
    "integration/client",
    "integration/serving",
    "integration/services",
    "integration/storage",
    "end_to_end/test_console",
    "end_to_end/test_guides",
)
#: Tests under `unit` start no service. They get the `fast` marker, except in these modules.
SLOW_UNIT_MODULES = ("test_bigi", "test_blend", "test_contract", "test_cuda", "test_news")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Assign the `fast` marker and the test process, and order the tests."""
    for item in items:
        path = item.path.relative_to(TEST_DIRECTORY).as_posix()
        if path.startswith("unit/") and item.path.stem not in SLOW_UNIT_MODULES:
            item.add_marker(pytest.mark.fast)
        item.add_marker(
            pytest.mark.xdist_group("first" if path.startswith(FIRST_PROCESS_PATHS) else "second")
        )
    # The shared stack runs until the session ends, so tests that start their own stack run before it starts.
    shared_modules = {item.path for item in items if "product" in item.fixturenames}
    items.sort(key=lambda item: (item.path in shared_modules, "end_to_end" not in item.path.parts))
