"""Loading files into a catalog."""

import numpy as np
import polars as pl
import pytest

from edgewise.errors import Conflict, InvalidInput
from edgewise.storage.graph import datasets
from edgewise.storage.registry import catalogs
from support.product import get_item_ids, wait_until

EVENTS_QUERY = """
MATCH (u:User {catalog: $c})-[e:INTERACTED]->(i) RETURN u.id, i.id, e.type, e.weight, e.at ORDER BY e.seq
"""


def fetch_dataset(product, catalog):
    return datasets.fetch_dataset(product.store, catalogs.get_catalog(product.store, catalog))


def get_histories(dataset):
    return [[dataset.items.ids[index] for index in history] for history in dataset.interactions.histories]


def test_load_is_idempotent_and_keeps_equal_rows(product, catalog, load):
    csv_text = "user,item,weight,at\n" + "a,x,,\n" * 2 + "a,y,4.5,2024-01-02T03:04:05.25Z\n" * 2
    load("interactions", csv_text)
    expected_events = [
        ["a", "x", "click", None, None],
        ["a", "x", "click", None, None],
        ["a", "y", "click", 4.5, "2024-01-02T03:04:05.250000+00:00"],
        ["a", "y", "click", 4.5, "2024-01-02T03:04:05.250000+00:00"],
    ]
    assert product.run_cypher(EVENTS_QUERY, c=catalog) == expected_events
    assert "4 known events" in load("interactions", csv_text).stdout
    assert product.run_cypher(EVENTS_QUERY, c=catalog) == expected_events


def test_corrected_rating_replaces_stored_rating(product, catalog, load):
    load("interactions", "user,item,rating\na,x,2\n")
    load("interactions", "user,item,rating\na,x,5\n")
    assert [row[3] for row in product.run_cypher(EVENTS_QUERY, c=catalog)] == [5]


def test_histories_are_ordered_untimed_first_then_by_time_then_by_arrival(product, catalog, load):
    load("interactions", "user,item,at\nu,late,2024-05-01\nu,b,2024-01-01\nu,a,2024-01-01\nu,none,\nv,a,\n")
    dataset = fetch_dataset(product, catalog)
    assert get_histories(dataset) == [["none", "b", "a", "late"], ["a"]]
    assert np.isnan(dataset.interactions.times).tolist() == [True, False, False, False, True]


def test_malformed_row_is_reported_and_nothing_is_written(product, catalog, load):
    with pytest.raises(InvalidInput, match=r"file\.csv.*line 3.*weight"):
        load("interactions", "user,item,weight\na,x,1\nb,y,heavy\n")
    assert product.query_value("MATCH (n) WHERE $c IN [n.catalog, n.name] RETURN count(n)", c=catalog) == 0


def test_item_load_keeps_omitted_fields(product, catalog, load):
    load("items", "id,title,price,hidden\nx,Old,3,true\n")
    load("items", "id,title\nx,New\n")
    item = product.get(f"{catalog}/items", id="x")
    assert (item["title"], item["price"], item["hidden"]) == ("New", 3, True)


def test_attribute_keeps_its_type_across_loads(product, catalog, load):
    load("items", "id,price,size\nx,3,XL\n")
    load("items", "id,price,size\ny,3.5,42\n")
    assert product.get(f"{catalog}/items", id="y")["size"] == "42"
    with pytest.raises(InvalidInput, match="'price' has the type number"):
        load("items", "id,price\nz,ask us\n")
    assert product.get(catalog)["incomplete_loads"] == []


def test_unknown_item_is_placeholder_until_its_record_arrives(product, catalog, load):
    load("items", "id,title\nx,Known\n")
    assert "1 placeholders" in load("interactions", "user,item\na,x\na,unknown\nb,unknown\n").stdout
    product.run_cli("train", catalog, "popular")
    assert get_item_ids(product.get(f"{catalog}/recommendations", user="new")) == ["x"]
    product.send_request(
        "PUT", f"{catalog}/items", {"items": [{"id": "unknown", "title": "Added"}]}, wait=True
    )
    assert get_item_ids(product.get(f"{catalog}/recommendations", user="new")) == ["unknown", "x"]


def test_naive_timestamps_use_catalog_time_zone(product, catalog, load):
    load("interactions", "user,item,at\na,x,2024-07-01 12:00\n", "--time-zone", "Europe/Copenhagen")
    event = {"user": "a", "item": "y", "at": "2024-07-01T12:00"}
    product.send_request("POST", f"{catalog}/events", {"events": [event]})
    assert {row[4] for row in product.run_cypher(EVENTS_QUERY, c=catalog)} == {"2024-07-01T10:00:00+00:00"}


def test_ambiguous_ids_stay_distinct_through_load_api_training_and_export(product, catalog, load, tmp_path):
    ids = ["007", "7", "0704.0010", "quant-ph/0112019", "9007199254740993", "NA", "A", "a"]
    load("items", "id,title\n" + "".join(f"{item_id},=1+{index}\n" for index, item_id in enumerate(ids)))
    load("interactions", "user,item\n" + "".join(f"{shared_id},{shared_id}\n" for shared_id in ids))
    posted_pairs = list(zip(ids, ids[1:] + ids[:1], strict=True))
    events = [{"user": user_id, "item": item_id} for user_id, item_id in posted_pairs]
    product.send_request("POST", f"{catalog}/events", {"events": events})
    product.run_cli("train", catalog, "popular")
    distinct_pairs = {(user_id, item_id) for user_id in ids for item_id in ids if user_id != item_id}
    unseen_pairs = sorted(distinct_pairs.difference(posted_pairs))
    served_pairs = [
        (user_id, item_id)
        for user_id in ids
        for item_id in get_item_ids(product.get(f"{catalog}/recommendations", user=user_id))
    ]
    assert sorted(served_pairs) == unseen_pairs
    for file_name, expected_title in (("all.parquet", "=1+0"), ("all.csv", "'=1+0")):
        path = tmp_path / file_name
        product.run_cli("recommend", catalog, "--all", "--output", path)
        table = pl.read_csv(path, infer_schema=False) if path.suffix == ".csv" else pl.read_parquet(path)
        assert sorted(table.select("user", "item").rows()) == unseen_pairs
        assert set(table.filter(item="007")["title"]) == {expected_title}


def test_events_one_second_apart_keep_their_order(product, catalog, load):
    load("interactions", "user,item,timestamp\nu,third,1706706311\nu,first,1706706309\n")
    event = {"user": "u", "item": "second", "at": "2024-01-31T13:05:10Z"}
    product.send_request("POST", f"{catalog}/events", {"events": [event]})
    dataset = fetch_dataset(product, catalog)
    assert get_histories(dataset) == [["first", "second", "third"]]
    assert np.diff(dataset.interactions.times).tolist() == [1, 1]


def test_dry_run_works_offline_and_writes_nothing(product, catalog, load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    csv_text = "Buyer,sku,stars\nann,007,4\nbob,008,good\n"
    options = ("--map", "user=Buyer", "--skip-bad-rows")
    with monkeypatch.context() as patch:
        patch.setitem(product.environment, "EDGEWISE_HOME", str(tmp_path / "home"))
        preview = load("interactions", csv_text, *options, "--dry-run")
    output = " ".join(preview.stdout.split())
    assert "user Buyer" in output
    assert "ann 007 rating 4.0" in output
    assert "1 events" in output
    assert "line 3" in preview.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["file.csv"]

    assert "file.rejects.csv" in load("interactions", csv_text, *options).stderr
    load("interactions", (tmp_path / "file.rejects.csv").read_text().replace(",good", ",5"), *options)
    assert [row[:4] for row in product.run_cypher(EVENTS_QUERY, c=catalog)] == [
        ["ann", "007", "rating", 4],
        ["bob", "008", "rating", 5],
    ]


def test_killed_load_blocks_training_until_repeated(product, catalog, tmp_path):
    event_count = 40_000
    path = tmp_path / "events.csv"
    path.write_text(
        "user,item\n" + "".join(f"u{index % 997},i{index % 1009}\n" for index in range(event_count))
    )
    count_query = "MATCH (:User {catalog: $c})-[e:INTERACTED]->() RETURN count(e)"
    process = product.spawn_cli("load", catalog, "interactions", path)
    wait_until(lambda: product.query_value(count_query, c=catalog))
    process.kill()
    process.communicate()
    assert product.query_value(count_query, c=catalog) < event_count
    with pytest.raises(Conflict, match="incomplete load"):
        product.run_cli("train", catalog, "popular")
    product.run_cli("load", catalog, "interactions", path.rename(tmp_path / "moved.csv"))
    assert product.query_value(count_query, c=catalog) == event_count
    assert "is live" in product.run_cli("train", catalog, "popular").stdout


@pytest.mark.parametrize("catalog_name", ["a b", "x`) DETACH DELETE n //", "", "a" * 64])
def test_invalid_catalog_name_is_rejected(load, catalog_name):
    with pytest.raises(InvalidInput, match="Invalid catalog name"):
        load("items", "id\nx\n", into=catalog_name)
