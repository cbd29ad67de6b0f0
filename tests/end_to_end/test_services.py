"""Runs the service commands of docker-compose.yml natively, against an external Neo4j and broker."""

import re
import secrets
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from compatibility.fixture_files import FIXTURE_DIRECTORY
from edgewise.config.settings import Settings
from edgewise.errors import Unavailable
from edgewise.runtime.stack_plan import build_stack_plan
from edgewise.storage.connection import GraphStore
from stack import build_isolated_environment
from support.product import Product, wait_until

COMPOSE_TEXT = (Path(__file__).parents[2] / "docker-compose.yml").read_text()
BLOCKED_COUNT_QUERY = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN count(*)"


def wait_until_available(request):
    def try_request():
        with suppress(Unavailable, httpx.TransportError):
            return request()

    wait_until(try_request, 120, 0.3)


def list_compose_commands(port):
    """Return the arguments of each `edgewise serve` command, starting with the API, on a loopback port."""
    return [
        line.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)).replace('"', "").split(", ")
        for line in re.findall(r"command: \[(serve, .*)\]", COMPOSE_TEXT)
    ]


def test_compose_services_restore_train_and_drain_requests_on_sigterm(tmp_path):
    plan = build_stack_plan(Settings(home=tmp_path / "servers"), None)
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    settings = plan.connection.model_dump(include={"neo4j_uri", "neo4j_password", "broker_url"})
    settings |= {
        "url": f"http://127.0.0.1:{port}",
        "api_key": secrets.token_hex(32),
        "neo4j_data_directory": str(tmp_path),
    }
    variables = {f"EDGEWISE_{name.upper()}": value for name, value in settings.items()}
    product = Product(build_isolated_environment(tmp_path / "unused") | variables)
    with ExitStack() as resources:

        def start_process(command):
            # As in the compose file, only the API gets the owner key.
            overrides = {} if "api" in command else {"EDGEWISE_API_KEY": ""}
            process = subprocess.Popen(command, env=product.environment | overrides, cwd=tmp_path)
            resources.callback(process.wait)
            resources.callback(process.terminate)
            return process

        for name in ("neo4j", "broker"):
            resources.callback(start_process(plan.services[name].command).kill)
        store = resources.enter_context(GraphStore(plan.connection))
        wait_until_available(lambda: store.run_text("RETURN 1"))
        assert "32 characters" in product.get_cli_error("serve", "api", EDGEWISE_API_KEY="")
        api_process, *_ = (
            start_process(product.build_command(*arguments)) for arguments in list_compose_commands(port)
        )
        wait_until_available(lambda: product.http.get(f"{settings['url']}/readyz").is_success)

        # The first release wrote this backup, on another server.
        product.run_cli("restore", FIXTURE_DIRECTORY / "backup-schema-5.zip")
        assert product.get("kept/recommendations", user="ann", k=1)["items"][0]["title"] == "Café"
        assert "version 2 is live" in product.run_cli("train", "kept", "popular").stdout
        for role in re.findall(r"edgewise, alive, (\w+)", COMPOSE_TEXT):
            wait_until_available(lambda role=role: product.run_cli("alive", role))

        def terminate_api_during_request(transaction):
            body = {"events": [{"user": "u", "item": "a"}]}
            pending_response = pool.submit(product.send_request, "POST", "kept/events", body)
            wait_until(lambda: product.query_value(BLOCKED_COUNT_QUERY))
            api_process.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                api_process.wait(1)
            return pending_response

        with ThreadPoolExecutor(1) as pool:
            pending_response = product.store.run_locked_transaction("kept", terminate_api_during_request)
            assert pending_response.result()["created"] == 1
        product.http.close()
        assert api_process.wait(30) == 0
