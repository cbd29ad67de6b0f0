"""Reading of triples, mentions, entities and relations."""

import polars as pl
import pytest

from edgewise.readers import read

TRIPLES = [("007", "knows", "b"), ("b", "knows", "c")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kg.tsv", "007\tknows\tb\nb\tknows\tc\n007\tknows\tb\n"),
        ("kg.tsv.gz", "head\trelation\ttail\n007\tknows\tb\nb\tknows\tc\n"),
        ("kg.tsv", '\ufeff"007"\t"knows"\t"b"\r\n\ufeff"b"\t"knows"\t"c"\r\n'),
        ("kg.txt", "007 knows b\nb knows c\n"),
        ("kg.csv", "007,knows,b\nb,knows,c\n"),
        ("kg.csv", "Our graph\nObject;Subject;Predicate\nb;007;knows\nc;b;knows\n"),
        ("kg.kg", "head_id:token\trelation_id:token\ttail_id:token\n007\tknows\tb\nb\tknows\tc\n"),
        ("kg.parquet", pl.DataFrame(TRIPLES, ["head", "relation", "tail"], orient="row")),
    ],
)
def test_triples_are_equal_with_or_without_a_header(read_content, name, content):
    tables = read_content("triples", content, name)
    assert tables.triples.rows() == TRIPLES
    assert tables.entities is None and tables.relations is None


def test_triples_that_resemble_a_header_are_kept(read_content):
    tables = read_content("triples", 'a, b, c\tis\t"Big\nx\ttype\tobject\n', "kg.tsv")
    assert tables.triples.rows() == [("a, b, c", "is", '"Big'), ("x", "type", "object")]
    assert "no header" in tables.notes[0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\tr1\tb\nb\tr1\n", "line 2, column 'tail'"),
        ("a\tr1\tb\t0.5\n", "line 1, column 4"),
        ("a\tr1\tb\nb\t\tc\n", "line 2, column 'relation'"),
        ("thing\trelation\tother\na\tr1\tb\n", "no column is named 'head', 'tail'"),
        ("a\tb\tknows\nb\tc\tknows\n", "third column looks like the relation"),
        ("\t\t\n", "empty"),
    ],
)
def test_malformed_triples_are_rejected(get_error_message, content, expected):
    assert expected in get_error_message("triples", content, "kg.tsv")


def test_triples_provide_entity_and_relation_names(read_content):
    tables = read_content(
        "triples", "head,relation,tail,head_name,relation_name,tail_name\na,P,b,Al,knows,Bo\nb,P,c,,,\n"
    )
    assert tables.entities.rows() == [("a", "Al", None), ("b", "Bo", None)]
    assert tables.relations.rows() == [("P", "knows")]


def test_mentions_merge_their_surface_forms(read_content):
    tables = read_content("mentions", "item,entity,name,surface\n1,Q1,Rome,Rome\n2,Q2,,\n1,Q1,,Roma|Rome\n")
    assert tables.mentions.rows() == [("1", "Q1", ["Rome", "Roma"]), ("2", "Q2", [])]
    assert tables.entities.rows() == [("Q1", "Rome", None)]
    assert read_content("mentions", '{"item": 1, "entity": "Q1"}', "m.jsonl").mentions.rows() == [
        ("1", "Q1", [])
    ]


def test_last_non_null_relation_name_is_kept(read_content):
    tables = read_content("relations", "id,label\nP1,old\nP2,\nP1,born\u00a0in\nP1,\n")
    assert tables.relations.rows() == [("P1", "born in"), ("P2", None)]


@pytest.mark.parametrize("vectors", ["Q1\t0.5\t-1\t\nQ2\t2\t1e1\t\n", "2 2\nQ1 0.5 -1 \nQ2 2 10 \n"])
def test_entities_merge_names_and_vectors(write_file, vectors):
    tables = read("entities", [write_file("e.vec", vectors), write_file("e.csv", "id,name\nQ1,Rome\n")])
    assert tables.entities.rows() == [("Q1", "Rome", [0.5, -1.0]), ("Q2", None, [2.0, 10.0])]
    assert tables.entities["vector"].dtype == pl.List(pl.Float32)
