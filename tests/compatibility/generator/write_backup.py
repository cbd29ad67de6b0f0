"""Writes the backup fixture and its expected responses. Runs against the release only; see ../README.md."""

import json
import random
from contextlib import chdir
from datetime import timedelta
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import polars as pl
from driving import Product
from edgewise_workers.models import MODELS

from compatibility.fixture_files import BACKUP_PATH, FIXTURE_DIRECTORY, read_stored_objects, write_json
from compatibility.generator.dataset import START_TIME, create_dataset
from compatibility.generator.model_settings import SMALL_SETTINGS
from compatibility.public_surface import list_metric_names
from stack import scratch_stack

SHOP, PAPERS, NEWS, LARGE = (f"released-{name}" for name in ("shop", "papers", "news", "large"))
#: Source name: (kind, query). Parsing the rows needs each of the reader options below.
SOURCES = {
    "products": (
        "items",
        "UNWIND [['s1', 'Penalty kick trainer'], [null, 'No id']] AS row "
        "RETURN row[0] AS code, row[1] AS caption, '01/02/2024' AS published_at",
    ),
    "ratings": (
        "interactions",
        "RETURN 'rater' AS person, 's1' AS item, 'rating' AS type, '4,500' AS weight, '02/03/2024' AS at",
    ),
}
COLUMN_OPTIONS = {"products": "--map id=code --map title=caption", "ratings": "--map user=person"}
SOURCE_OPTIONS = "--date-order dmy --decimal comma --skip-bad-rows"


def send_records(product, method, catalog, resource, records):
    body = json.loads(json.dumps({resource: records}, default=lambda time: time.isoformat()))
    product.send(method, f"{catalog}/{resource}", body, wait=True)


def train_model(product, catalog, model, **overrides):
    settings = SMALL_SETTINGS[model] | overrides
    job = product.send("POST", f"{catalog}/jobs", {"model": model, "settings": settings})
    job = product.finished(job["id"])
    assert job["state"] == "succeeded", job
    print(catalog, [(result["model"], result["state"]) for result in job["results"]], flush=True)


def omit_fields(records, *fields):
    return [{name: value for name, value in record.items() if name not in fields} for record in records]


def create_shop_catalog(product, dataset):
    items = [item | {"price": index + 0.5} for index, item in enumerate(dataset.items)]
    items[47]["hidden"] = True
    product.send("PUT", SHOP, {"time_zone": "Europe/Oslo"})
    send_records(product, "PUT", SHOP, "items", omit_fields(items, "entities"))
    for name, (kind, query) in SOURCES.items():
        options = f"--from-neo4j warehouse --save {name} {COLUMN_OPTIONS[name]} {SOURCE_OPTIONS}".split()
        product.cli("load", SHOP, kind, "--query", query, *options)
    ratings = [
        {"user": "u01", "item": item_id, "type": "rating", "weight": rating, "at": START_TIME}
        for item_id, rating in [("i00", 1), ("i02", 5), ("i03", 4)]
    ]
    send_records(product, "POST", SHOP, "events", dataset.events + ratings)
    product.send("DELETE", f"{SHOP}/users", id="u44")
    settings = {
        "kept_versions": 3,
        "rating_scale": 5,
        "event_types": {"preview": {"weight": 0.5, "seen": False}},
    }
    product.send("PUT", SHOP, {"settings": settings})
    for model in ("popular", "bigi", "blend"):
        train_model(product, SHOP, model)
    rng = random.Random(0)
    vectors = [{"id": item["id"], "vector": [rng.gauss() for _ in range(4)]} for item in items]
    pl.DataFrame(vectors).write_parquet("vectors.parquet")
    product.cli("import-vectors", SHOP, "imported", "vectors.parquet")


def create_paper_catalog(product, dataset):
    items = [
        item | {"references": [target for source, target in dataset.citations if source == item["id"]]}
        for item in omit_fields(dataset.items, "entities")
    ]
    items[0]["references"].append("unresolved")
    send_records(product, "PUT", PAPERS, "items", items)
    # `text` is last: a blend over it would store a 384 x 384 basis. The weight fixtures cover that variant.
    for model in ("key2vec", "voprec", "blend", "text"):
        train_model(product, PAPERS, model)


def create_news_catalog(product, dataset):
    pl.DataFrame(dataset.triples, ["head", "relation", "tail"], orient="row").write_csv("triples.csv")
    product.cli("load", NEWS, "triples", "triples.csv")
    send_records(product, "PUT", NEWS, "items", dataset.items)
    send_records(product, "POST", NEWS, "impressions", dataset.impressions)
    product.send("PUT", NEWS, {"settings": {"lifetime_days": None}})
    for model in ("kge", "dkn", "glory", "blend"):
        train_model(product, NEWS, model)


def create_large_catalog(product):
    """Create a catalog whose model has an IVF index. Each user clicks a contiguous range of items."""
    events = [
        {"user": f"u{user:02}", "item": f"i{(6 * user + offset) % 600:02}", "at": START_TIME}
        for user in range(100)
        for offset in range(12)
    ]
    send_records(product, "POST", LARGE, "events", events)
    product.send("PUT", LARGE, {"settings": {"large_from": 100}})
    train_model(product, LARGE, "bigi", dimension=4)


def add_records_after_training(product, dataset):
    """Add an item and an event, so that the backup holds vectors that the stored weights lack."""
    item = dataset.items[3] | {"id": "new", "title": "A late penalty kick decides the cup final"}
    (item_without_entities,) = omit_fields([item], "entities")
    event = {"user": "u00", "item": "new", "at": START_TIME + timedelta(days=3, hours=1)}
    send_records(product, "PUT", SHOP, "items", [item_without_entities])
    send_records(product, "PUT", PAPERS, "items", [item_without_entities | {"references": ["i00", "i03"]}])
    send_records(product, "PUT", NEWS, "items", [item])
    for catalog in (SHOP, NEWS):
        send_records(product, "POST", catalog, "events", [event])


def list_requests(product):
    """Yield (method, path, arguments). No request depends on the choice of a default model."""
    for catalog in (SHOP, PAPERS, NEWS, LARGE):
        yield "GET", f"{catalog}/versions", {}
        yield "GET", catalog, {}
        for version in product.get(catalog)["models"]:
            model = {"model": version["name"]}
            history = {"history": ["i02", "i05", "new"]}
            yield "POST", f"{catalog}/recommendations", model | history
            yield "POST", f"{catalog}/rank", model | history | {"items": ["i08", "i09", "i10", "unknown"]}
            for user in ("u00", "u01", "unknown") if catalog != PAPERS else ():
                yield "GET", f"{catalog}/recommendations", model | {"user": user}
            if "similar" in version["abilities"]:
                yield "GET", f"{catalog}/similar", model | {"item": "i04"}
            if "encode" in version["abilities"]:
                yield "GET", f"{catalog}/similar", model | {"item": "new"}
    draft = {"title": "Credit risk and the bond yield", "text": "The central bank sets the interest rate."}
    for model in ("voprec", "blend"):
        yield "POST", f"{PAPERS}/suggestions", draft | {"model": model, "references": ["i01"]}
    yield "POST", f"{PAPERS}/keyphrases", draft
    yield "GET", f"{PAPERS}/keyphrases", {"item": "i04"}
    yield "GET", f"{NEWS}/entities/related", {"entity": "e00"}
    yield "GET", f"{NEWS}/next", {"item": "i04", "k": 50}
    for user in ("u00", "rater"):
        yield "GET", f"{SHOP}/users/history", {"user": user}
    for catalog, item_id in [(SHOP, "s1"), (SHOP, "i47"), (PAPERS, "i00"), (NEWS, "i00")]:
        yield "GET", f"{catalog}/items", {"id": item_id}


def record_response(product, method, path, arguments):
    body = product.get(path, **arguments) if method == "GET" else product.send(method, path, arguments)
    return {"method": method, "path": path, "arguments": arguments, "response": body}


def write_backup(product):
    dataset = create_dataset()
    create_shop_catalog(product, dataset)
    create_paper_catalog(product, dataset)
    create_news_catalog(product, dataset)
    create_large_catalog(product)
    add_records_after_training(product, dataset)
    key_options = ["--catalog", SHOP, "--rate", 6000]
    active_key = product.json("keys", "create", "released-active", *key_options)
    revoked_key = product.json("keys", "create", "released-revoked", *key_options)
    product.cli("keys", "revoke", revoked_key["id"])
    BACKUP_PATH.unlink(missing_ok=True)
    product.cli("backup", BACKUP_PATH)
    exchanges = [record_response(product, *request) for request in list_requests(product)]
    write_json("responses.json", exchanges)
    write_json("keys.json", {"active": active_key, "revoked": revoked_key})
    write_json("sources.json", product.json("sources", SHOP))
    write_json("openapi.json", product.get(f"{product.settings.url}/openapi.json"))
    write_json("metrics.json", list_metric_names(product.http.get(f"{product.settings.url}/metrics").text))
    assert {exchange["arguments"].get("model") for exchange in exchanges} >= set(MODELS)
    with ZipFile(BACKUP_PATH) as archive:
        weights = [archive.read(name) for name in archive.namelist() if "/weights/" in name]
    assert "cells" in {stored["kind"] for data in weights for stored in read_stored_objects(data)}


if __name__ == "__main__":
    FIXTURE_DIRECTORY.mkdir(exist_ok=True)
    with TemporaryDirectory() as directory, chdir(directory), scratch_stack() as stack:
        connection = {
            "EDGEWISE_CONNECTIONS__WAREHOUSE__URI": stack.settings.neo4j_uri,
            "EDGEWISE_CONNECTIONS__WAREHOUSE__PASSWORD": stack.settings.neo4j_password,
        }
        write_backup(Product(stack.environment | connection))
