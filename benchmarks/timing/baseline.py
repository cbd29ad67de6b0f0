"""The throughput baseline: plain Flask reads a history, scores all items, and checks the top ones in Neo4j."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import socket

import httpx
import numpy as np
from flask import Flask, request
from neo4j import GraphDatabase

from edgewise.config.settings import Settings

DIMENSION = 128
_CANDIDATE_COUNT = 20
_RESULT_COUNT = 10
_ITEM_IDS_QUERY = "MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL RETURN collect(item.id)"
_HISTORY_QUERY = """MATCH (:User {catalog: $catalog, id: $user})-[event:INTERACTED]->(item)
RETURN item.id ORDER BY event.seq DESC LIMIT 200"""
_VISIBLE_ITEMS_QUERY = """UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id}) WHERE NOT coalesce(item.hidden, false)
RETURN item.id AS id, item.title AS title"""


def create_app() -> Flask:
    """Return the application for the catalog that BASELINE_CATALOG names."""
    settings = Settings()
    catalog_name = os.environ["BASELINE_CATALOG"]
    driver = GraphDatabase.driver(
        settings.neo4j_uri,
        auth=(settings.neo4j_user, settings.neo4j_password),
        notifications_min_severity="OFF",
    )
    item_ids = driver.execute_query(_ITEM_IDS_QUERY, catalog=catalog_name).records[0][0]
    index_by_id = {item_id: index for index, item_id in enumerate(item_ids)}
    # The cost of scoring does not depend on the values of the vectors.
    vectors = np.random.default_rng(0).standard_normal((len(item_ids), DIMENSION), np.float32)
    app = Flask(__name__)

    @app.get("/recommendations")
    def get_recommendations() -> dict[str, object]:
        with driver.session(database=settings.neo4j_database) as session:
            history = session.run(_HISTORY_QUERY, catalog=catalog_name, user=request.args["user"])
            seen_indices = [index_by_id[item_id] for (item_id,) in history]
            scores = vectors @ vectors[seen_indices].sum(axis=0)
            scores[seen_indices] = -np.inf
            top_indices = np.argpartition(-scores, _CANDIDATE_COUNT)[:_CANDIDATE_COUNT]
            top_ids = [item_ids[index] for index in top_indices[np.argsort(-scores[top_indices])]]
            items = session.run(_VISIBLE_ITEMS_QUERY, catalog=catalog_name, ids=top_ids).data()[
                :_RESULT_COUNT
            ]
        return {"items": [{**item, "score": float(scores[index_by_id[item["id"]]])} for item in items]}

    return app


@contextmanager
def start_baseline_server(settings: Settings, catalog_name: str) -> Iterator[str]:
    """Run the baseline in two granian processes, as Edgewise runs, and yield its URL."""
    with socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {
        "BASELINE_CATALOG": catalog_name,
        "OPENBLAS_NUM_THREADS": "1",
        "EDGEWISE_NEO4J_URI": settings.neo4j_uri,
        "EDGEWISE_NEO4J_PASSWORD": settings.neo4j_password,
    }
    options = [
        "--interface=wsgi",
        "--workers=2",
        "--blocking-threads=4",
        "--log-level=error",
        f"--port={port}",
    ]
    options += [f"--working-dir={Path(__file__).parents[1]}", "--factory"]
    command = [sys.executable, "-m", "granian", *options, f"{__name__}:create_app"]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, env=environment) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(url, trust_env=False, timeout=60)
                    break
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()
