"""Startup, shutdown and crashes of an embedded stack. The tests share one home and depend on their order."""

import os
import signal
import stat
from pathlib import Path

import psutil
import pytest

from edgewise.config.home import HomeDirectory
from stack import build_isolated_environment
from support.product import Product, wait_until


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lifecycle") / "a home"


@pytest.fixture(scope="module")
def product(home):
    product = Product(build_isolated_environment(home))
    yield product
    product.run("down")


def list_stack_processes(home):
    """Return the supervisor, followed by all its descendants."""
    supervisor = psutil.Process(HomeDirectory(home).read_stack_record()["supervisor"][0])
    return [supervisor, *supervisor.children(recursive=True)]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def build_variables(values):
    return {f"EDGEWISE_{name.upper()}": str(value) for name, value in values.items()}


def test_commands_report_that_no_stack_is_running(product):
    for command in (["status"], ["env"], ["recommend", "c", "--user", "u"], ["cypher", "RETURN 1"]):
        assert "edgewise up" in product.get_cli_error(*command)


def test_stack_is_private_and_sigint_leaves_no_process(product, home):
    up_process = product.spawn_cli("up")
    assert "is running" in up_process.stdout.readline()
    processes = list_stack_processes(home)
    listen_addresses = {
        connection.laddr.ip
        for process in processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listen_addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert listen_addresses
    secrets = HomeDirectory(home).get_secrets().values()
    assert not any(secret in " ".join(process.cmdline()) for process in processes for secret in secrets)
    for file in filter(Path.is_file, home.rglob("*")):
        if file.stat().st_size < 100_000 and any(secret.encode() in file.read_bytes() for secret in secrets):
            assert stat.S_IMODE(file.stat().st_mode) == 0o600, file
    assert product.query_value("SHOW SETTING 'dbms.usage_report.enabled' YIELD value") == "false"
    assert "already" in product.get_cli_error("up")

    product.send_request("POST", "kept/events", {"events": [{"user": "u", "item": "x"}]})
    up_process.send_signal(signal.SIGINT)
    up_process.communicate()
    assert up_process.returncode == 0
    wait_until(lambda: not any(map(is_alive, processes)), 5)


def test_data_and_exported_environment_persist_across_restart(product):
    exported = build_variables(product.settings.model_dump(exclude_unset=True))
    Product(product.environment | exported).run("up", "--detach")
    assert product.get("kept")["sizes"]["events"] == 1
    assert "neo4j" in product.run("status")


def assert_stacks_share_jobs_and_keys(first, second):
    events = [{"user": f"u{index % 7}", "item": f"i{index % 11}"} for index in range(30)]
    for catalog_name in "abc":
        first.send_request("POST", f"{catalog_name}/events", {"events": events})
    # Three concurrent jobs require the trainers of both stacks, which have two processes each.
    long_job = {"model": "bigi", "settings": {"epochs": 5000}}
    job_ids = [first.send_request("POST", f"{catalog_name}/jobs", long_job)["id"] for catalog_name in "abc"]
    wait_until(lambda: {first.get_job(job_id)["state"] for job_id in job_ids} == {"running"})
    for job_id in job_ids:
        second.run_cli("cancel", job_id)
    second.run_cli("train", "a", "popular")
    assert first.get("a/recommendations", user="u1") == second.get("a/recommendations", user="u1")
    owner_keys = [key for key in first.run_cli_json("keys", "list")["keys"] if key["name"] == "owner"]
    first.run_cli("keys", "revoke", owner_keys[-1]["id"])
    assert second.http.get("a").status_code == 401


def test_second_home_shares_neo4j_and_broker_but_rejects_a_foreign_database(product, tmp_path):
    server_settings = product.settings.model_dump(include={"neo4j_uri", "neo4j_password", "broker_url"})
    second_stack = Product(build_isolated_environment(tmp_path) | build_variables(server_settings))
    try:
        second_stack.run("up", "--detach")
        assert HomeDirectory(tmp_path).read_stack_record()["services"].keys() == {
            "api",
            "trainer",
            "upkeep",
            "beat",
        }
        assert second_stack.settings.url != product.settings.url
        assert second_stack.get("kept")["sizes"]["events"] == 1
        assert_stacks_share_jobs_and_keys(product, second_stack)
    finally:
        second_stack.run("down")
    product.run_cypher("MATCH (s:EdgewiseSchema) REMOVE s:EdgewiseSchema SET s:Foreign")
    assert "not Edgewise's" in second_stack.get_cli_error("up", "--detach")
    product.run_cypher("MATCH (s:Foreign) REMOVE s:Foreign SET s:EdgewiseSchema")


def test_killed_broker_and_neo4j_are_reported_and_restarted(product, home):
    record = HomeDirectory(home).read_stack_record()
    readiness_url = f"{product.settings.url}/readyz"
    # The supervisor is suspended so that it restarts nothing.
    os.kill(record["supervisor"][0], signal.SIGSTOP)
    try:
        os.kill(record["services"]["broker"][0], signal.SIGKILL)
        assert "broker" in product.get_cli_error("train", "kept")
        assert (
            product.http.post("kept/jobs", json={}).status_code
            == product.http.get(readiness_url).status_code
            == 503
        )
        product.send_request("POST", "kept/events", {"events": [{"user": "u", "item": "y"}]})

        os.kill(record["services"]["neo4j"][0], signal.SIGKILL)
        for command in (
            ["cypher", "RETURN 1"],
            ["recommend", "kept", "--user", "u"],
            ["load", "c", "items", "f.csv"],
        ):
            assert "Neo4j" in product.get_cli_error(*command)
        assert product.http.get("kept/recommendations?user=u").status_code == 503
        assert product.http.get(f"{product.settings.url}/healthz").status_code == 200
    finally:
        os.kill(record["supervisor"][0], signal.SIGCONT)
    wait_until(lambda: product.http.get(readiness_url).is_success, 120)
    assert product.get("kept")["sizes"]["events"] == 2
    assert "is live" in product.run("train", "kept", "popular")


def test_supervisor_crash_leaves_no_process(product, home):
    processes = list_stack_processes(home)
    processes[0].kill()
    wait_until(lambda: not any(map(is_alive, processes)))
    assert "not running" in product.get_cli_error("status")
