"""A test driver that accesses a real stack through the CLI, the HTTP API and Cypher."""

import json
import os
import subprocess
import time
from functools import cached_property
from unittest.mock import patch

import httpx
from typer.testing import CliRunner

from edgewise.api.routes import ROUTES
from edgewise.cli import app
from edgewise.schemas.responses import Problem
from edgewise.storage.connection import GraphStore
from edgewise.storage.user_queries import unrestricted
from stack import Stack


def wait_until(condition, seconds=60, pause=0.05):
    """Poll `condition` until it returns a truthy value, and return that value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition is still {result!r} after {seconds} seconds."
        time.sleep(pause)
    return result


def get_item_ids(response):
    """Return the item ids of a decoded ranked-list response."""
    return [item["id"] for item in response["items"]]


def _matches_path_template(template, path):
    template_segments = template.split("/")
    path_segments = path.split("/")
    return len(template_segments) == len(path_segments) and all(
        expected == actual or "{" in expected
        for expected, actual in zip(template_segments, path_segments, strict=True)
    )


def _validate_response_schema(response):
    response.read()
    if not response.is_success:
        assert response.headers["content-type"] == "application/problem+json"
        Problem.model_validate_json(response.content)
        return
    request = response.request
    for route in ROUTES:
        if (
            route.response
            and route.method == request.method
            and _matches_path_template(route.path, request.url.path)
        ):
            route.response.model_validate_json(response.content)


class Product(Stack):
    """A stack whose HTTP client validates every response against its schema."""

    @cached_property
    def http(self):
        return httpx.Client(
            base_url=f"{self.settings.url}/v1/catalogs/",
            headers={"Authorization": f"Bearer {self.settings.api_key}"},
            timeout=120,
            trust_env=False,
            event_hooks={"response": [_validate_response_schema]},
        )

    @cached_property
    def store(self):
        return GraphStore(self.settings)

    def run_cli(self, *arguments):
        """Run a CLI command in this process, which is faster than a subprocess. Its exceptions propagate."""
        with patch.dict(os.environ, self.environment, clear=True):
            return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    def run_cli_json(self, *arguments):
        return json.loads(self.run_cli(*arguments, "--json").stdout)

    def spawn_cli(self, *arguments, **environment):
        command = self.build_command(*arguments)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.environment | environment, **pipes)

    def get_cli_error(self, *arguments, **environment):
        """Run a CLI command that must fail with a single line on standard error, and return that line."""
        process = self.spawn_cli(*arguments, **environment)
        (line,) = process.communicate()[1].splitlines()
        assert process.returncode == 1
        return line

    def send_request(self, method, path, body=None, **query):
        response = self.http.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json()

    def get(self, path, **query):
        return self.send_request("GET", path, **query)

    def run_cypher(self, query, **parameters):
        return unrestricted.run_unrestricted_query(self.store, query, parameters)[1]

    def query_value(self, query, **parameters):
        return self.run_cypher(query, **parameters)[0][0]

    def wait_for_job(self, job_id):
        """Return the job once it has finished, in any state."""

        def get_finished_job():
            job = self.get_job(job_id)
            return None if job["state"] in ("queued", "running") else job

        return wait_until(get_finished_job, 180)
