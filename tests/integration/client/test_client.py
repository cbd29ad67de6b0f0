"""The typed client against the real API. A proxy injects error responses and lost responses."""

import os
import socket
import subprocess
import sys
from datetime import UTC, date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest

from edgewise import Client, errors
from edgewise.client import frames, records

ITEM_IDS = ["007", "7", "0704.0010", "quant-ph/0112019", "9007199254740993", "NA", "A", "a"]


@pytest.fixture(scope="module")
def client(product):
    with patch.dict(os.environ, product.environment, clear=True), Client() as client:
        yield client


@pytest.fixture
def proxy(product):
    """Each entry of `faults` affects one request: a status code rejects it, and "drop" discards the API's response."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            fault = server.faults.pop(0) if server.faults else None
            server.request_count += 1
            status, content = fault, b""
            if not isinstance(fault, int):
                headers = {"Idempotency-Key": self.headers["Idempotency-Key"]}
                response = product.http.post(product.settings.url + self.path, content=body, headers=headers)
                status, content = response.status_code, response.content
            if fault != "drop":
                self.send_response(status)
                self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.faults = []
        server.request_count = 0
        with Client(f"http://127.0.0.1:{server.server_port}", "any", retries=3) as server.client:
            yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("build_table", "user"), [(pl.DataFrame, 2**53 + 1), (pd.DataFrame, 2**53 + 3), (list, 0)]
)
def test_ids_nulls_and_timestamps_round_trip_for_each_table_type(client, build_table, user):
    catalog_client = client.catalog("tables")
    catalog_client.configure(time_zone="Europe/Copenhagen")
    items = [
        {"id": item_id, "title": item_id, "price": 1.5 if index else None}
        for index, item_id in enumerate(ITEM_IDS)
    ]
    assert catalog_client.put_items(build_table(items)) == ITEM_IDS
    events = [
        {"user": user, "item": item_id, "weight": float("nan") if index else 2.0}
        | {"at": datetime.fromisoformat(f"2024-01-01T12:00:0{index}")}
        for index, item_id in enumerate(ITEM_IDS)
    ]
    assert (
        catalog_client.add_events(build_table(events)).created
        == catalog_client.add_events(build_table(events)).duplicates
        == len(ITEM_IDS)
    )
    history = catalog_client.history(str(user)).reverse()
    assert history["item"].to_list() == ITEM_IDS
    assert history["weight"].to_list() == [2.0, *[None] * 7]
    assert history["at"][0] == datetime(2024, 1, 1, 11, tzinfo=UTC)
    assert "price" not in catalog_client.item("007")


def test_pandas_type_coercions_are_reversed_or_rejected():
    table = pd.DataFrame(
        {
            "id": [7, None],
            "user": pd.array([1, None], "Int64"),
            "at": pd.to_datetime(["2024-01-31", None]),
            "shown": [np.array([1, 2]), None],
            "categories": ["Drama|Crime", None],
            "published_at": [date(2024, 1, 31), None],
        },
        pd.Index(["a", "b"], name="item"),
    )
    day = "2024-01-31T00:00:00"
    expected_record = {
        "id": "7",
        "user": "1",
        "at": day,
        "shown": ["1", "2"],
        "categories": ["Drama", "Crime"],
    }
    assert list(records.iterate_records(table)) == [
        expected_record | {"item": "a", "published_at": day},
        {"item": "b"},
    ]
    with pytest.raises(errors.InvalidInput, match="lost precision"):
        list(records.iterate_records(pd.DataFrame({"user": [2**53 + 1, None]})))


def test_update_removes_a_field_for_none_in_a_dict_but_not_for_null_in_a_frame(client, catalog):
    catalog_client = client.catalog(catalog)
    catalog_client.put_items([{"id": 1, "title": "One", "price": 3}])
    catalog_client.update_items(pl.DataFrame({"id": [1], "title": ["Uno"], "price": [None]}))
    assert (catalog_client.item(1)["title"], catalog_client.item(1)["price"]) == ("Uno", 3)
    catalog_client.update_items([{"id": 1, "price": None}])
    assert "price" not in catalog_client.item(1)


def test_attributes_named_like_request_fields_are_not_coerced(client, catalog):
    catalog_client = client.catalog(catalog)
    item = {"cap": "red", "history": "Long", "clicked": 17, "user": 1.5}
    catalog_client.put_items([item | {"id": 1}])
    catalog_client.update_items([{"id": 1, "shown": True}])
    assert catalog_client.item(1) == item | {"id": "1", "shown": True, "hidden": False, "placeholder": False}


def test_oversized_and_malformed_urls_are_rejected(client, catalog):
    with pytest.raises(errors.InvalidInput, match="over 64 KB"):
        client.catalog(catalog).similar(1, exclude=range(10_000))
    with pytest.raises(errors.InvalidInput, match="must have the form"):
        Client("http://127.0.0.1:port")


def test_batches_respect_limits_and_errors_report_the_stored_count(client, catalog, monkeypatch):
    assert [len(batch) for batch in records.split_batches([{"id": "1"}] * 10_001)] == [5000, 5000, 1]
    assert [len(batch) for batch in records.split_batches([{"text": "é" * 10**6}] * 9)] == [8, 1]
    monkeypatch.setattr(records, "_MAX_BATCH_ROWS", 2)
    events = [{"user": "u", "item": item_id} for item_id in "abcd"]
    assert client.catalog(catalog).add_events(events).created == 4
    with pytest.raises(errors.InvalidInput, match=r"first 4 events are stored.*events\.0\.item"):
        client.catalog(catalog).add_events([*events, {"user": "u"}])


def test_responses_are_frames_with_a_fixed_schema_even_when_empty(client, product, films):
    catalog_client = client.catalog(films)
    recommendations = catalog_client.recommend(1, k=5, explain=True, cap="categories:3")
    expected = product.get("films/recommendations", user="1", k=5, cap="categories:3")
    assert recommendations["id"].to_list() == [item["id"] for item in expected["items"]]
    assert (
        recommendations["model"][0],
        recommendations["fallback"].any(),
        len(recommendations["reasons"][0]) > 0,
    ) == ("bigi", False, True)
    assert catalog_client.recommend(1, filter="category = None").schema == recommendations.schema
    assert catalog_client.recommend("nobody")["fallback"].all()
    assert set(catalog_client.rank(recommendations["id"], history=["f1"])["id"]) == set(recommendations["id"])
    for table in (
        catalog_client.similar("f1"),
        catalog_client.together("f1"),
        catalog_client.search("orbit"),
        catalog_client.similar_users(1),
        catalog_client.map(),
    ):
        assert table.height > 1
    assert catalog_client.neighbourhood("f1").nodes[0].id == "f1"
    assert catalog_client.summary().sizes["items"] == catalog_client.map().height
    assert (
        client.cypher(
            "recommend", catalog=films, model="bigi", user=catalog_client.examples().users[0]
        ).height
        == 10
    )


def test_cypher_columns_of_mixed_types_are_lossless():
    rows = [[1, 1, [1, 2.5], {"a": 1}, None], [2.5, "1", [], {"b": 2}, [[1]]]]
    assert list(map(list, frames.build_frame("abcde", rows).rows())) == rows


def test_retry_duplicates_neither_events_nor_clicks(client, proxy, catalog):
    proxy.faults += [429, "drop", 503]
    proxy.client.catalog(catalog).add_events([{"user": "u", "item": "a"}] * 2)
    proxy.faults += ["drop"]
    proxy.client.catalog(catalog).add_impressions([{"user": "u", "shown": ["a", "b"], "clicked": ["b"]}])
    assert proxy.request_count == 6
    assert client.catalog(catalog).history("u")["item"].to_list() == ["b", "a", "a"]


def test_non_idempotent_requests_are_not_retried(client, proxy, catalog):
    proxy.faults += [429, "drop", 503]
    with pytest.raises(errors.Unavailable, match="whether the request took effect"):
        proxy.client.create_key(catalog)
    with pytest.raises(errors.Unavailable):
        proxy.client.catalog(catalog).roll_back("popular")
    assert proxy.request_count == 3
    keys = client.keys()
    assert [key.name for key in keys].count(catalog) == 1


def test_retry_count_is_limited(proxy):
    proxy.faults += [429] * 9
    with pytest.raises(errors.TooManyRequests):
        proxy.client.cypher("RETURN 1")
    assert proxy.request_count == 4
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        assert not Client(f"http://127.0.0.1:{unused_socket.getsockname()[1]}", retries=1).ready()


def test_wait_reports_success_failure_timeout_and_cancellation(client, catalog):
    catalog_client = client.catalog(catalog)
    progress_updates = []
    catalog_client.add_events(
        [{"user": user, "item": item} for user in range(4) for item in range(user, user + 3)]
    )
    with pytest.raises(errors.JobFailed, match="for papers"):
        catalog_client.train("voprec")
    assert catalog_client.train("popular", progress=progress_updates.append).results[0].state == "live"
    assert progress_updates[-1].progress == 1
    job = catalog_client.start_training("bigi", {"epochs": 100_000})
    with pytest.raises(errors.JobTimeout, match="was not cancelled"):
        client.wait(job.id, timeout=0)
    client.cancel(job.id)
    with pytest.raises(errors.JobFailed, match="was cancelled"):
        client.wait(job.id)
    catalog_client.drop()
    assert catalog not in client.catalogs()


def test_key_is_sent_only_to_its_server_and_statuses_map_to_error_classes(client, product, films):
    with patch.dict(os.environ, product.environment, clear=True):
        assert Client(product.settings.url).rights().scopes == ["admin"]
        with pytest.raises(errors.Unauthorized, match="Send a key"):
            Client(product.settings.url.replace("127.0.0.1", "localhost")).catalogs()
    read_only_client = Client(
        product.settings.url, client.create_key("read_only_client", catalogs=[films]).key
    )
    with pytest.raises(errors.Forbidden):
        read_only_client.catalog(films).train()
    with pytest.raises(errors.NotFound, match="no item"):
        read_only_client.catalog(films).similar("nothing")


def test_cli_and_client_import_no_unnecessary_packages(product, films):
    code = f"""
import ssl, sys, edgewise.cli
ssl.SSLContext.__new__ = None
edgewise.cli.app(["recommend", "{films}", "--user", "1"], standalone_mode=False)
assert not {{"polars", "numpy", "neo4j", "flask"}} & set(sys.modules)
edgewise.Client().catalog("{films}").recommend(1)
assert not {{"torch", "gensim", "pandas", "neo4j", "flask"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], env=product.environment, check=True)
