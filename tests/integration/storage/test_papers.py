import json
from itertools import permutations

import pytest

from support.product import get_item_ids

PAPERS_QUERY = """
MATCH (p:Paper {catalog: $catalog})
RETURN p.placeholder, p.title, COUNT { (p)-[:CITES]->() }, COUNT { (p)<-[:CITES]-() }
ORDER BY p.title
"""
EDGE_CASE_PAPERS = [
    {"id": "untitled", "text": "Kelp forests shelter fish populations."},
    {"id": "bare"},
    {
        "id": "latex",
        "title": r"On $\mathcal{N}=4$ black holes in {AdS}$_5 \times S^5$",
        "references": ["latex"],
    },
    {
        "id": "10.1000/mis",
        "title": "Les Misérables à Besançon",
        "authors": ["Ødegård, Å."],
        "aliases": ["W77"],
    },
    {"id": "cjk", "title": "珊瑚礁の研究"},
    {"id": "twin-1", "title": "The same title"},
    {"id": "twin-2", "title": "The same title"},
]


@pytest.fixture(scope="module")
def papers(product, files):
    product.run_cli("load", "papers", "papers", files["papers"])
    product.run_cli("load", "papers", "citations", files["citations"])
    product.send_request("PUT", "papers/items", {"items": EDGE_CASE_PAPERS})
    output = product.run_cli("train", "papers").stdout
    assert all(f"{model}: version 1 is live" in output for model in ("voprec", "key2vec", "text"))
    return "papers"


def get_categories(response):
    return {item["categories"][0] for item in response["items"] if "categories" in item}


def test_records_that_share_an_identifier_merge_in_any_order(product, catalog, load):
    exports = [
        {"id": "https://doi.org/10.1000/ABC", "title": "A"},
        {"id": "W1", "title": "A", "year": 2020},
        {"id": "https://openalex.org/W1", "aliases": ["doi:10.1000/abc"]},
    ]
    for index, order in enumerate(permutations(exports)):
        catalog_name = f"{catalog}-{index}"
        load("papers", "id,title\nB,B\nC,A\n", into=catalog_name)
        load("citations", "source,target\nB,W1\nB,10.1000/Abc\nW1,unresolved\nB,B\n", into=catalog_name)
        for record in order:
            load("papers", json.dumps(record), name="export.jsonl", into=catalog_name)
        assert sorted(product.run_cypher(PAPERS_QUERY, catalog=catalog_name), key=str) == [
            [False, "A", 0, 0],
            [False, "A", 1, 1],
            [False, "B", 1, 0],
            [True, None, 0, 1],
        ]
        items = [
            product.get(f"{catalog_name}/items", id=alias)
            for alias in ("W1", "DOI:10.1000/abc", exports[0]["id"])
        ]
        assert items[0]["year"] == 2020
        assert items[0] == items[1] == items[2]


def test_citations_and_events_may_precede_their_papers(product, catalog, load):
    load("interactions", "user,item\nu,https://doi.org/10.1000/X\n")
    load("citations", "source,target\n10.1000/x,10.1000/y\n")
    load("papers", "id,title\n10.1000/x,X\n")
    assert product.run_cypher(PAPERS_QUERY, catalog=catalog) == [[False, "X", 1, 0], [True, None, 0, 1]]
    assert (
        product.query_value("MATCH (:User {catalog: $catalog})-->(p) RETURN p.title", catalog=catalog) == "X"
    )


def test_similar_papers_share_the_category_and_can_exclude_linked_papers(product, papers):
    linked_ids = product.query_value(
        "MATCH (:Paper {catalog: 'papers', id: 'p200'})-[:CITES]-(o) RETURN collect(o.id)"
    )
    assert set(get_item_ids(product.get("papers/similar", item="p200", model="voprec"))) & set(linked_ids)
    response = product.get("papers/similar", item="p200", model="voprec", exclude_linked=True)
    assert not set(get_item_ids(response)) & set(linked_ids)
    assert get_categories(response) == set(product.get("papers/items", id="p200")["categories"])


@pytest.mark.parametrize("model", ["voprec", "key2vec", "text"])
def test_similar_handles_papers_with_missing_or_unusual_text(product, papers, model):
    responses = {
        paper["id"]: product.get("papers/similar", item=paper["id"], model=model, k=3)
        for paper in EDGE_CASE_PAPERS
    }
    assert get_categories(responses["untitled"]) == {"Ecology"}
    assert responses["bare"]["items"] == []
    assert "no vector" in responses["bare"]["note"]


def test_alias_is_resolved_in_every_route(product, papers):
    for route in ("similar", "keyphrases"):
        assert product.get(f"papers/{route}", item="https://openalex.org/W77") == product.get(
            f"papers/{route}", item="10.1000/mis"
        )
    product.send_request("POST", "papers/events", {"events": [{"user": "alice", "item": "doi:10.1000/MIS"}]})
    assert (
        product.query_value("MATCH (:User {catalog: 'papers', id: 'alice'})-->(p) RETURN p.id")
        == "10.1000/mis"
    )
    assert product.send_request("PATCH", "papers/items", {"items": [{"id": "W77", "pages": 3}]})["ids"] == [
        "10.1000/mis"
    ]
    assert "10.1000/mis" not in get_item_ids(product.get("papers/recommendations", history="W77", k=300))


def test_citation_suggestions_exclude_known_references(product, papers):
    draft = {"title": "Neutron stars by radio telescopes", "abstract": "We time neutron stars."}
    first_response = product.send_request("POST", "papers/suggestions", draft)
    assert get_categories(first_response) == {"Astronomy"}
    second_response = product.send_request(
        "POST", "papers/suggestions", draft | {"references": [get_item_ids(first_response)[0], "elsewhere"]}
    )
    assert get_item_ids(first_response)[0] not in get_item_ids(second_response)
    assert second_response["unknown_references"] == ["elsewhere"]


def test_new_paper_is_recommendable_without_retraining(product, papers):
    original = product.get("papers/items", id="p100")
    paper = {"id": "fresh", "title": original["title"], "abstract": original["text"], "references": ["p100"]}
    product.send_request("PUT", "papers/items", {"items": [paper]}, wait=True)
    for model in ("voprec", "key2vec", "text"):
        response = product.get("papers/similar", item="p100", model=model)
        assert ("fresh" in get_item_ids(response), response["version"]) == (True, 1)
        assert "p100" in [
            row[0] for row in product.run_cypher("nearest_items", catalog=papers, model=model, item="fresh")
        ]
    assert product.query_value(
        "MATCH (:Item {catalog: 'papers', id: 'fresh'})-[k:HAS_KEYPHRASE]->() RETURN count(k)"
    )


def test_keyphrases_are_stored_as_edges_and_find_their_items(product, papers):
    phrases = [phrase["text"] for phrase in product.get("papers/keyphrases", item="p200", k=3)["keyphrases"]]
    assert product.get("papers/items", id="p200")["subject"] in phrases
    edges_query = """MATCH (:Item {catalog: 'papers', id: 'p200'})-[h:HAS_KEYPHRASE]->(k)
    RETURN toLower(k.text) ORDER BY h.rank"""
    assert [text for (text,) in product.run_cypher(edges_query)][:3] == phrases
    assert "p200" in get_item_ids(product.get("papers/keyphrases/items", phrase=phrases[0].upper(), k=100))
    extracted = product.run_cli_json(
        "keyphrases", papers, "--text", "We map coral reefs with satellite imagery."
    )
    assert {"coral reefs", "satellite imagery"} <= {phrase["text"] for phrase in extracted["keyphrases"]}


@pytest.mark.parametrize(
    "query", ["miserables", "BESANÇON", "odegard", "Ødegård", "W77", "doi:10.1000/MIS", "(Misérables: OR"]
)
def test_search_ignores_accents_and_case_and_finds_authors_and_ids(product, papers, query):
    assert get_item_ids(product.get("papers/search", q=query))[0] == "10.1000/mis"


def test_search_finds_semantic_matches_without_a_shared_word(product, papers):
    assert get_categories(product.get("papers/search", q="diabetes treatment", k=3)) == {"Medicine"}


LUCENE_SYNTAX = [
    'C++ (3D) "x',
    "a OR",
    "AND",
    "NOT",
    "title:",
    "\\",
    "*",
    "/x/",
    "~^[]{}",
    "\0",
    "\uff08x\uff1a",
    "😀",
]


def test_search_treats_lucene_syntax_as_plain_text(product, papers):
    for text in LUCENE_SYNTAX:
        assert "10.1000/mis" in get_item_ids(product.get("papers/search", q=f"{text} miserables")), text


def test_search_without_words_returns_no_items(product, papers):
    for query in ("", " ", "\\", "*", "~^[]{}", "\0", "😀"):
        assert product.get("papers/search", q=query)["items"] == [], query


def test_search_ranks_stored_papers_for_any_text(product, papers):
    stored_ids = set(product.query_value("MATCH (paper:Paper {catalog: 'papers'}) RETURN collect(paper.id)"))
    long_queries = [" ".join(f"w{index}" for index in range(1500)), "珊瑚礁研究 " * 900, "a.b'c." * 900]
    for query in LUCENE_SYNTAX + long_queries:
        response = product.get("papers/search", q=query, k=5)
        item_ids = get_item_ids(response)
        scores = [item["score"] for item in response["items"]]
        assert len(item_ids) == len(set(item_ids) & stored_ids) <= 5
        assert scores == sorted(scores, reverse=True)


def test_detected_language_selects_the_analyzer_and_the_models(product, catalog, load):
    cities = ["Aarhus", "Odense", "Aalborg", "Esbjerg", "Randers", "Kolding", "Horsens", "Vejle", "Herning"]
    text = "".join(
        f"{city},Hundene i {city} løber ikke længere frit på stranden efter en ny regel fra kommunen\n"
        for city in cities
    )
    assert "'da'" in load("items", "id,title\n" + text).stderr
    assert len(product.get(f"{catalog}/search", q="hund")["items"]) == len(cities)
    job = product.wait_for_job(product.send_request("POST", f"{catalog}/jobs", {"model": "key2vec"})["id"])
    assert job["results"][0]["state"] == "skipped"
    assert "English" in job["error"]


def test_paper_recipes_return_related_papers(product, papers):
    categories = product.get("papers/items", id="p20")["categories"]
    for recipe in ("co_citation", "shared_keyphrases", "similar_uncited"):
        best_id = product.run_cypher(recipe, catalog=papers, item="p20")[0][0]
        assert product.get("papers/items", id=best_id)["categories"] == categories
    response = product.get("papers/similar", item="p20", model="voprec", exclude_linked=True)
    recipe_ids = {row[0] for row in product.run_cypher("similar_uncited", catalog=papers, item="p20")}
    assert len(recipe_ids & set(get_item_ids(response))) >= 9
    parameters = ["--param=catalog=papers", "--param=item=p20", "--param=year:=2010"]
    rows = product.run_cli_json("cypher", "filter_then_rank", *parameters)["rows"]
    assert {row[0] for row in rows} == {f"p{index}" for index in range(91, 101)}
