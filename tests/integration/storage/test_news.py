import polars as pl
import pytest

from support.product import get_item_ids

MODELS = ["dkn", "glory"]
FAST_SETTINGS = {"word_vectors": "random", "epochs": 2}
#: The sample has 60 articles in each section, in this order.
SECTIONS = ["sport", "business", "weather", "culture"]
CLUBS = {"harbour-rovers", "northgate-united", "millbrook-town", "eastfield-athletic"}
ONE_PER_SECTION = ["n70", "n130", "n190", "n10"]
SPORT_HISTORY = ["n1", "n20", "n35", "n50"]


def get_section(item_id):
    return SECTIONS[int(item_id[1:]) // 60]


@pytest.fixture(scope="module")
def jobs(product, files):
    product.run_cli("load", "news", "mind", files["news"])
    product.run_cli("load", "news", "triples", files["triples"])
    product.run_cli("catalog", "news", "--set", "lifetime_days=null")
    requests = ({"model": model, "settings": FAST_SETTINGS} for model in ("kcnn", "glory"))
    return [product.wait_for_job(product.send_request("POST", "news/jobs", body)["id"]) for body in requests]


@pytest.fixture
def rank_items(product, jobs):
    return lambda model, **body: product.send_request("POST", "news/rank", {"model": model, **body})


def test_kge_is_trained_first_and_only_once(jobs):
    trained = [[(result["model"], result["state"]) for result in job["results"]] for job in jobs]
    assert trained == [[("kge", "live"), ("dkn", "live")], [("glory", "live")]]


def test_kcnn_is_an_alias_of_dkn(rank_items):
    assert rank_items("kcnn", history=SPORT_HISTORY, items=ONE_PER_SECTION) == rank_items(
        "dkn", history=SPORT_HISTORY, items=ONE_PER_SECTION
    )


@pytest.mark.parametrize("model", MODELS)
def test_rank_accepts_an_empty_history_and_an_unknown_article(rank_items, model):
    assert sorted(get_item_ids(rank_items(model, history=[], items=ONE_PER_SECTION))) == sorted(
        ONE_PER_SECTION
    )
    response = rank_items(model, history=["nowhere", *SPORT_HISTORY], items=["nowhere", *ONE_PER_SECTION])
    assert (response["model"], get_item_ids(response)[0], get_item_ids(response)[-1]) == (
        model,
        "n10",
        "nowhere",
    )
    assert [item["unknown"] for item in response["items"]] == [False] * 4 + [True]


def test_title_with_an_unclosed_quote_is_loaded_and_ranked(product, rank_items, load):
    titles = {"quoted": '"Harbour Rovers win the derby', "after": "Lake Orrin wakes to floods"}
    lines = (f"{item_id}\t\t\t{title}\t\t\t[]\t[]\n" for item_id, title in titles.items())
    load("mind", "".join(lines), name="news.tsv", into="news")
    product.send_request(
        "PATCH", "news/items", {"items": [{"id": "after", "categories": ["weather"]}]}, wait=True
    )
    for model in MODELS:
        ranked = rank_items(model, history=SPORT_HISTORY, items=["after", "quoted"])["items"]
        assert [(item["id"], item["title"], item["unknown"]) for item in ranked] == [
            (*pair, False) for pair in titles.items()
        ]


def test_new_article_is_ranked_without_retraining(product, rank_items):
    article = {"id": "fresh", "title": "Millbrook Town sack their striker", "categories": ["sport"]}
    product.send_request("PUT", "news/items", {"items": [article]}, wait=True)
    for model in MODELS:
        response = rank_items(model, history=SPORT_HISTORY, items=[*ONE_PER_SECTION[:3], "fresh"])
        assert (get_item_ids(response)[0], response["version"]) == ("fresh", 1)
        assert get_item_ids(rank_items(model, history=["fresh"], items=ONE_PER_SECTION))[0] == "n10"
        nearest = product.run_cypher("nearest_items", catalog="news", model=model, item="fresh")
        assert "Millbrook Town" in nearest[0][1]


@pytest.mark.parametrize("model", MODELS)
def test_latest_click_affects_the_next_ranking(product, rank_items, model):
    def click_and_get_weather_margin(item):
        product.send_request("POST", "news/events", {"events": [{"user": f"user of {model}", "item": item}]})
        ranked = rank_items(model, user=f"user of {model}", items=["n10", "n130"])["items"]
        scores = {item["id"]: item["score"] for item in ranked}
        return scores["n130"] - scores["n10"]

    initial_margin = click_and_get_weather_margin("n1")
    assert initial_margin < 0
    assert click_and_get_weather_margin("n121") > initial_margin / 2


def test_related_entities_by_route_and_by_recipe(product, jobs):
    related = product.get("news/entities/related", entity="harbour-rovers", k=3)["entities"]
    nearest = product.run_cypher("nearest_entities", catalog="news", entity="harbour-rovers")
    assert {entity["id"] for entity in related} == CLUBS - {"harbour-rovers"}
    assert [related[0]["id"], related[0]["name"]] in [row[:2] for row in nearest[:2]]
    assert product.http.get("news/entities/related", params={"entity": "nobody"}).status_code == 404


def test_read_with_recipe_returns_related_entities(product, jobs):
    rows = product.run_cypher("read_with", catalog="news", entity="harbour-rovers")
    assert {row[0] for row in rows[:3]} == CLUBS - {"harbour-rovers"}


def test_read_next_recipe_matches_the_route_above_the_user_minimum(product, catalog):
    product.send_request("PUT", catalog, {"news": True, "settings": {"lifetime_days": 1000}})
    items = [{"id": item_id, "title": item_id.upper()} for item_id in "abcd"]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    events = [
        {"user": f"user-{index}", "item": item_id, "at": f"2024-01-01T00:0{minute}:00Z"}
        for index, next_id in enumerate("bbbbcccdd")
        for minute, item_id in enumerate(["a", next_id])
    ]
    product.send_request("POST", f"{catalog}/events", {"events": events}, wait=True)
    rows = product.run_cypher("read_next", catalog=catalog, item="a")
    assert rows == [["b", "B", 4], ["c", "C", 3], ["d", "D", 2]]
    served_items = product.get(f"{catalog}/next", item="a")["items"]
    assert [[item["id"], item["title"], item["score"]] for item in served_items] == rows[:2]


@pytest.mark.parametrize("model", MODELS)
def test_stored_vectors_find_articles_of_the_same_section(product, jobs, model):
    nearest = product.run_cypher("nearest_items", catalog="news", model=model, item="n70")
    assert [get_section(row[0]) for row in nearest] == ["business"] * 10


def test_evaluation_on_a_file_of_triples(product, jobs, files, tmp_path):
    triples = pl.read_csv(files["triples"]).filter(relation="linked to")
    triples.select("relation", head="tail", tail="head").write_csv(tmp_path / "reversed.csv")
    kge_result, baseline_result = product.run_cli_json(
        "evaluate", "news", "--test", tmp_path / "reversed.csv"
    )
    assert (kge_result["model"], kge_result["on"]) == ("kge", "triples")
    assert kge_result["mrr"] > baseline_result["mrr"] + 0.1


def test_evaluation_on_a_file_of_behaviors(product, jobs, tmp_path):
    def format_line(index):
        section_index = index % 4
        history = " ".join(f"n{(index + 4 * offset) % 60 + 60 * section_index}" for offset in (1, 2, 3))
        shown = " ".join(f"n{index + 60 * section}-{int(section == section_index)}" for section in range(4))
        return f"{index}\tnew{index}\t3/21/2024 9:00:00 AM\t{history}\t{shown}\n"

    (tmp_path / "behaviors.tsv").write_text("".join(map(format_line, range(40))))
    rows = {row["model"]: row for row in product.run_cli_json("evaluate", "news", "--test", tmp_path)}
    for model in MODELS:
        assert rows[model]["auc"] > 0.95 > 0.7 > rows["popularity"]["auc"]
        assert {"mrr", "ndcg5", "ndcg10", "ilad", "ilmd"} <= set(rows[model])
