"""Generates HTTP load with `wrk`, which must be on the PATH."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

_LUA_SCRIPT = """
local requests = {}
function init(args)
  for line in io.lines(args[1]) do
    local method, path, body = line:match("^(%S+) (%S+) ?(.*)$")
    requests[#requests + 1] = wrk.format(method, path, nil, body ~= "" and body or nil)
  end
end
local index = 0
function request()
  index = index % #requests + 1
  return requests[index]
end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%f, %f, %f, %d]", summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000,
    latency:percentile(99) / 1000, errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
"""


class LoadResult(NamedTuple):
    """The throughput and latency percentiles of one `wrk` run."""

    requests_per_second: float
    median_ms: float
    p99_ms: float


def run_load(
    url: str, api_key: str, requests: Sequence[str], connection_count: int, duration_seconds: int
) -> LoadResult:
    """Send `requests` in a cycle, and exit if any fails.

    Args:
        requests: Lines of the form `METHOD PATH [BODY]`.
    """
    with TemporaryDirectory() as directory:
        script_path = Path(directory, "script.lua")
        script_path.write_text(f'wrk.headers["Authorization"] = "Bearer {api_key}"\n{_LUA_SCRIPT}')
        requests_path = Path(directory, "requests")
        requests_path.write_text("\n".join(requests))
        options = ["-t1", f"-c{connection_count}", f"-d{duration_seconds}s", "--timeout=30s"]
        command = ["wrk", *options, "-s", script_path, url, "--", requests_path]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    *statistics, failure_count = json.loads(output.splitlines()[-1])
    if failure_count:
        raise SystemExit(f"{failure_count} requests to {url} failed")
    return LoadResult(*statistics)
