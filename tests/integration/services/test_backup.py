"""Backup, restore and drop."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from zipfile import ZipFile

import pytest

from edgewise import Client
from edgewise.errors import Conflict, InvalidInput, Unauthorized

TRANSITIONS_QUERY = """
MATCH (a {catalog: $c})-[e:FOLLOWED_BY|READ_WITH]->(b) RETURN a.id, b.id, e.count ORDER BY a.id, b.id
"""
USERS_QUERY = "MATCH (u:User {catalog: $c}) RETURN u.id ORDER BY u.id"


def post_event(product, catalog, user_id, item_id="a"):
    return product.send_request("POST", f"{catalog}/events", {"events": [{"user": user_id, "item": item_id}]})


def test_backup_during_writes_restores_completely_after_drop(product, catalog, files, tmp_path):
    product.run_cli("load", catalog, "mind", files["news"])
    product.run_cli("load", catalog, "triples", files["triples"])
    product.run_cli("catalog", catalog, "--set", "lifetime_days=null")
    product.run_cli(
        "train", catalog, "dkn", "--set=word_vectors=random", "--set=epochs=1", "--set=samples=200"
    )
    product.send_request("DELETE", f"{catalog}/users", id="2")
    match_item = "MATCH (i:Item {catalog: $c, id: 'n1'})"
    product.run_cypher(
        f"{match_item} SET i.dates = [date('2020-02-03')], i.span = duration('P1DT2H'), i.time = datetime()",
        c=catalog,
    )

    def capture_state(catalog_name):
        return (
            product.get(f"{catalog_name}/recommendations", user="1"),
            product.get(f"{catalog_name}/similar", item="n1")["items"],
            product.get(f"{catalog_name}/search", q="storm")["items"],
            product.get(f"{catalog_name}/users/history", user="1"),
            product.run_cypher("nearest_items", catalog=catalog_name, model="dkn", item="n1")[0],
            product.run_cypher(
                f"{match_item} RETURN i.dates, i.span, i.time, valueType(i.span)", c=catalog_name
            ),
            product.run_cypher(TRANSITIONS_QUERY, c=catalog_name),
        )

    expected_state = capture_state(catalog)
    path = tmp_path / "backup.zip"
    with ThreadPoolExecutor(1) as executor:
        backup_future = executor.submit(product.run, "backup", path, "--catalog", catalog)
        for index in count():
            post_event(product, catalog, f"w{index}", "n2")
            if backup_future.done():
                break
        backup_future.result()
    with pytest.raises(Conflict, match="exists"):
        product.run_cli("restore", path)

    product.run_cli("drop", catalog, "--yes")
    assert product.run_cypher("MATCH (n {catalog: $c}) RETURN labels(n)", c=catalog) == [[["Job"]]]
    assert not product.query_value("MATCH (w:Weights) WHERE NOT (w)--() RETURN count(w)")
    assert product.http.get(f"{catalog}/recommendations?user=1").status_code == 404

    copy_name = f"{catalog}.copy"
    product.run_cli("restore", path, "--as", copy_name)
    assert capture_state(copy_name) == expected_state
    # The concurrent events in the backup are a prefix of those that were posted.
    concurrent_user_ids = product.query_value(
        "MATCH (u:User {catalog: $c})-[:INTERACTED]->() WHERE u.id STARTS WITH 'w' RETURN collect(u.id)",
        c=copy_name,
    )
    assert set(concurrent_user_ids) == {f"w{index}" for index in range(len(concurrent_user_ids))}
    assert post_event(product, copy_name, "2", "n1")["erased"] == 1


def test_unrelated_file_is_not_overwritten_and_damaged_backup_is_rejected(product, catalog, load, tmp_path):
    load("interactions", "user,item\na,x\n")
    with pytest.raises(InvalidInput, match="not overwritten"):
        product.run_cli("backup", tmp_path / "file.csv", "--catalog", catalog)
    path = tmp_path / "backup.zip"
    product.run_cli("backup", path, "--catalog", catalog)
    with ZipFile(path) as archive:
        member = archive.infolist()[1]
    content = bytearray(path.read_bytes())
    content[member.header_offset + 40 + len(member.filename)] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(InvalidInput, match="damaged"):
        product.run_cli("restore", path, "--as", "unrestored")
    assert not product.run_cypher("MATCH (n) WHERE 'unrestored' IN [n.catalog, n.name] RETURN n")


def test_restore_excludes_users_erased_after_backup(product, catalog, load, tmp_path):
    user_ids = ["erased", "readmitted", "erased-later", "retained"]
    load("interactions", "user,item\n" + "".join(f"{user_id},a\n{user_id},b\n" for user_id in user_ids))
    impressions = [{"id": f"{user_id}-list", "user": user_id, "shown": ["a"]} for user_id in user_ids]
    product.send_request("POST", f"{catalog}/impressions", {"impressions": impressions}, wait=True)
    product.run_cli("train", catalog, "bigi", "--set", "epochs=1")
    path = tmp_path / "backup.zip"
    product.run_cli("backup", path, "--catalog", catalog)
    for user_id in ("erased", "readmitted", "not-in-backup"):
        product.run_cli("erase", catalog, "--user", user_id)
    product.send_request("PUT", f"{catalog}/users", id="readmitted")

    copy_name = f"{catalog}.copy"
    product.run_cli("restore", path, "--as", copy_name)
    assert product.run_cypher(USERS_QUERY, c=copy_name) == [["erased-later"], ["retained"]]
    product.run_cli("drop", copy_name, "--yes")

    # A new catalog with the same name has another salt.
    product.run_cli("drop", catalog, "--yes")
    post_event(product, catalog, "erased-later")
    product.run_cli("erase", catalog, "--user", "erased-later")
    product.run_cli("drop", catalog, "--yes")
    assert "erased after the backup: 3" in product.run_cli("restore", path).stdout
    assert product.run_cypher(USERS_QUERY, c=catalog) == [["retained"]]
    assert product.run_cypher("MATCH (n:Impression {catalog: $c}) RETURN n.id", c=catalog) == [
        ["retained-list"]
    ]
    assert product.run_cypher(TRANSITIONS_QUERY, c=catalog) == [["a", "b", 1]]
    for user_id in ("erased", "erased-later", "not-in-backup"):
        assert post_event(product, catalog, user_id)["erased"] == 1
    assert post_event(product, catalog, "readmitted")["created"] == 1

    # Data from after the readmission is restored.
    product.run_cli("backup", path, "--catalog", catalog)
    product.run_cli("restore", path, "--as", copy_name)
    assert product.run_cypher(USERS_QUERY, c=copy_name) == [["readmitted"], ["retained"]]


def test_restore_lists_restored_keys_and_keeps_revocations(product, tmp_path, monkeypatch):
    revoked_key = product.run_cli_json("keys", "create", "revoked")
    deleted_key = product.run_cli_json("keys", "create", "deleted")
    path = tmp_path / "backup.zip"
    # Only a full backup has the keys, and the shared stack's catalogs cannot be restored over themselves.
    with monkeypatch.context() as patch:
        patch.setattr("edgewise.storage.registry.catalogs.list_catalog_names", lambda store: [])
        product.run_cli("backup", path)
    product.run_cli("keys", "revoke", revoked_key["id"])
    product.run_cypher("MATCH (k:Key {id: $id}) DELETE k", id=deleted_key["id"])
    output = product.run_cli("restore", path).stdout
    assert deleted_key["id"] in output
    assert revoked_key["id"] not in output
    assert Client(product.settings.url, deleted_key["key"]).rights().scopes == ["read"]
    with pytest.raises(Unauthorized):
        Client(product.settings.url, revoked_key["key"]).rights()
