"""Search, retracted papers, arXiv aliases, and the commands that read vectors and held-out files."""

import json
import sys

import polars as pl
import pytest

from edgewise.data.paper_identifiers import parse_doi
from edgewise.errors import InvalidInput
from edgewise.readers.datasets import papers as paper_reader
from edgewise.serving.context import ServingContext
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.search import search_items
from edgewise.storage import migrations
from edgewise.storage.graph import papers
from edgewise.text import sentence_encoder
from support.product import get_item_ids

CATALOG = "search-papers"
PAPERS = [
    {"id": "10.1000/walls", "title": "Graphs of walls", "authors": ["O'Brien, Pat"], "is_retracted": False},
    {"id": "10.1000/fraud", "title": "Graphs of doors", "is_retracted": True},
    {"id": "10.1000/a(1)", "title": "Corrigendum to 10.1000/absent", "authors": ["O\u2019Brien, Sam"]},
    {"id": "novel", "title": "It"},
    {"id": "film", "title": "IT (2017)"},
    {"id": "other", "title": "It follows", "authors": ["O\u2019Néill"]},
]
ARXIV_DOI = "10.48550/arXiv.2101.00001"
ARXIV_IDS = ["2101.00001", ARXIV_DOI, "2101.00001v2", "https://arxiv.org/html/2101.00001v1"]


def search(product, catalog_name, query):
    return set(get_item_ids(product.get(f"{catalog_name}/search", q=query)))


def write_vectors(path, vector_by_id):
    pl.DataFrame({"id": list(vector_by_id), "vector": list(vector_by_id.values())}).write_parquet(path)
    return path


@pytest.fixture(scope="module")
def library(product, tmp_path_factory):
    directory = tmp_path_factory.mktemp("library")
    (directory / "papers.csv").write_text("id,title\nnovel,It\n")
    (directory / "events.csv").write_text("user,item\nann,10.1000/walls\n")
    product.run_cli("load", CATALOG, "papers", directory / "papers.csv")
    product.send_request("PUT", f"{CATALOG}/items", {"items": PAPERS})
    product.run_cli("load", CATALOG, "interactions", directory / "events.csv")
    vectors = {paper["id"]: [1.0, index / 10] for index, paper in enumerate(PAPERS)} | {"other": [0.0, 0.0]}
    return product.run_cli(
        "import-vectors", CATALOG, "imported", write_vectors(directory / "items.parquet", vectors)
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("10.1000/absent", set()),
        ("https://doi.org/10.1000/absent.", set()),
        ("10.1000/WALLS.", {"10.1000/walls"}),
        ("(doi:10.1000/walls),", {"10.1000/walls"}),
        ("10.1000/a(1).", {"10.1000/a(1)"}),
        ("O'Brien", {"10.1000/walls", "10.1000/a(1)"}),
        ("O\u2019Brien", {"10.1000/walls", "10.1000/a(1)"}),
        ("O'Néill", {"other"}),
        ("It", {"novel", "film"}),
        ("doors", {"10.1000/fraud"}),
    ],
)
def test_search_results(product, library, query, expected):
    assert search(product, CATALOG, query) == expected


def test_one_character_words_match_in_a_detected_chinese_catalog(product, catalog, load):
    titles = [
        "我的猫喜欢在窗台上晒太阳",
        "春天的绿茶",
        "猫が好き",
        "차를 마신다",
        "北京的历史",
        "山上的日出",
        "It",
    ]
    text = "id,title\n" + "".join(f"c{index},{title}\n" for index, title in enumerate(titles))
    assert "'zh'" in load("items", text).stderr
    expected = {"猫": {"c0", "c2"}, "茶": {"c1"}, "차": {"c3"}, "绿茶": {"c1"}, "It": {"c6"}, "狗": set()}
    assert {query: search(product, catalog, query) for query in expected} == expected


def test_retracted_papers_are_suggested_only_with_a_filter_on_the_attribute(product, library, tmp_path):
    for route, query in (("similar", {"item": "10.1000/walls"}), ("recommendations", {"user": "ann"})):
        item_ids = get_item_ids(product.get(f"{CATALOG}/{route}", **query))
        assert "novel" in item_ids
        assert "10.1000/fraud" not in item_ids
        response = product.get(f"{CATALOG}/{route}", filter="is_retracted", **query)
        assert get_item_ids(response) == ["10.1000/fraud"]
    path = tmp_path / "all.csv"
    product.run_cli("recommend", CATALOG, "--all", "--output", path)
    assert "novel" in path.read_text()
    assert "10.1000/fraud" not in path.read_text()


def test_zero_vectors_are_reported(product, library, tmp_path):
    (note,) = [line for line in library.stderr.splitlines() if "zero vector" in line]
    assert note.startswith("1 id(s)")
    assert "other" in note
    path = write_vectors(tmp_path / "zero.parquet", {"novel": [0.0, 0.0], "absent": [1.0, 0.0]})
    with pytest.raises(InvalidInput, match="is zero"):
        product.run_cli("import-vectors", CATALOG, "zero", path)


def test_evaluate_accepts_the_read_options_of_load(product, library, tmp_path):
    path = tmp_path / "test.csv"
    path.write_text("Käufer,item,at\nann,novel,01/02/2024\nann,film,never\n", encoding="cp1252")
    options = ["--map", "user=Käufer", "--encoding", "cp1252", "--date-order", "dmy", "--skip-bad-rows"]
    result = product.run_cli("evaluate", CATALOG, "--test", path, "--json", *options)
    assert json.loads(result.stdout)[0]["recall"] == 1
    assert "1 bad row(s)" in result.stderr
    with pytest.raises(InvalidInput, match="--map requires --test"):
        product.run_cli("evaluate", CATALOG, *options)


def test_search_without_torch_uses_full_text(product, catalog, files, monkeypatch):
    product.run_cli("load", catalog, "items", files["films"])
    title = product.query_value("MATCH (item:Item {catalog: $name}) RETURN min(item.title)", name=catalog)
    full_text_ids = get_item_ids(product.get(f"{catalog}/search", q=title))
    product.run_cli("train", catalog, "text")
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(sentence_encoder, "_load_encoder", sentence_encoder._load_encoder.__wrapped__)
    response = search_items(ServingContext(product.store), catalog, RankingOptions(), title)
    assert get_item_ids(response) == full_text_ids != []
    assert response["model"] is None


def test_arxiv_id_and_doi_load_as_one_paper(product, catalog, load):
    text = (
        "@misc{a, title = {Walls}, eprint = {2101.00001}, archivePrefix = {arXiv}}\n"
        f"@misc{{b, title = {{Walls}}, doi = {{{ARXIV_DOI}}}}}\n"
    )
    assert f"{catalog}: 1 " in load("papers", text, "--dry-run", name="papers.bib").stdout
    load("papers", text, name="papers.bib")
    (paper_id,) = search(product, catalog, "walls")
    items = [product.get(f"{catalog}/items", id=identifier) for identifier in ARXIV_IDS]
    assert {item["id"] for item in items} == {paper_id}
    assert {paper_id, *items[0]["aliases"]} == {"2101.00001", ARXIV_DOI.lower()}


def test_stored_and_restored_arxiv_duplicates_are_merged(product, catalog, load, tmp_path, monkeypatch):
    def count_papers(catalog_name):
        return product.query_value("MATCH (paper:Paper {catalog: $name}) RETURN count(*)", name=catalog_name)

    lone_doi = "10.48550/arXiv.2202.00002"
    with monkeypatch.context() as patch:
        # For these identifiers, this is the key of schema 6.
        for module in (papers, paper_reader):
            patch.setattr(module, "get_paper_key", lambda text: parse_doi(text) or text)
        load("papers", "id,title\n" + "".join(f"{paper_id},Walls\n" for paper_id in [*ARXIV_IDS, lone_doi]))
        load("citations", f"source,target\n{lone_doi},2101.00001v2\n")
        load("interactions", "user,item\nann,2101.00001\n")
    product.run_cypher(
        "MATCH (paper:Item {catalog: $name, id: '2101.00001'}) SET paper.ew_annotated = true "
        "CREATE (paper)-[:MENTIONS]->(:Entity {catalog: $name, id: 'Q1'})",
        name=catalog,
    )
    assert count_papers(catalog) == 5
    product.run_cli("backup", tmp_path / "backup.zip", "--catalog", catalog)
    product.run_cli("restore", tmp_path / "backup.zip", "--as", f"{catalog}-restored")
    assert count_papers(f"{catalog}-restored") == 2
    for _ in range(2):
        product.store.run("migrations/record_schema_version", version=6)
        migrations.migrate_schema(product.store)

    for catalog_name in (catalog, f"{catalog}-restored"):
        assert count_papers(catalog_name) == 2
        items = [product.get(f"{catalog_name}/items", id=identifier) for identifier in ARXIV_IDS]
        assert {item["id"] for item in items} == {ARXIV_DOI}
        assert {ARXIV_DOI, *items[0]["aliases"]} >= set(ARXIV_IDS)
        assert product.get(f"{catalog_name}/items", id="arXiv:2202.00002")["id"] == lone_doi
        edges = product.run_cypher(
            "MATCH (:Item {catalog: $name, id: $id})-[edge:CITES|INTERACTED|MENTIONS]-(other) "
            "RETURN type(edge), other.id",
            name=catalog_name,
            id=ARXIV_DOI,
        )
        assert sorted(edges) == [["CITES", lone_doi], ["INTERACTED", "ann"], ["MENTIONS", "Q1"]]
