"""The `evaluate` report."""

from support.product import get_item_ids


def test_unknown_item_counts_as_miss_and_dislike_is_not_relevant(product, films, tmp_path):
    first_id, second_id = get_item_ids(product.get("films/recommendations", user="1", k=2))
    path = tmp_path / "test.csv"
    path.write_text(f"user,item,type\n1,{first_id},dislike\n1,{second_id},\n1,unknown,view\n")
    rows = {row["model"]: row for row in product.run_cli_json("evaluate", films, "--test", path, "-k", 2)}
    assert rows.keys() == {"bigi", "popular", "popularity"}
    assert (rows["bigi"]["precision"], rows["bigi"]["recall"], rows["bigi"]["mrr"]) == (0.5, 0.5, 0.5)
    assert "AUC-PR" in product.run_cli("evaluate", films).stdout
