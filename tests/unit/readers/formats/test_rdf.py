"""Triples in N-Triples and Turtle."""

TURTLE = """@prefix ex: <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
ex:Q1 ex:near [ ex:near ex:Q2 ] ; rdfs:label "Wall"@en, "Mauer"@de ; ex:height 3 .
ex:near rdfs:label "near" .
"""


def test_final_period_is_not_part_of_an_id(read_export):
    triples = read_export("triples", "triples.nt").triples
    assert triples.height == 2
    assert {*triples["head"], *triples["tail"]} == {f"http://example.org/Q{number}" for number in (1, 2, 3)}


def test_labels_become_names_and_other_literals_are_noted(read_content):
    tables = read_content("triples", TURTLE, "a.ttl")
    assert tables.entities.select("id", "name").rows() == [("http://example.org/Q1", "Wall")]
    assert tables.relations.rows() == [("http://example.org/near", "near")]
    assert "skipped 1 statement(s)" in tables.notes[0]


def test_blank_node_ids_are_stable(read_content):
    assert read_content("triples", TURTLE, "a.ttl").triples.equals(
        read_content("triples", TURTLE, "b.txt").triples
    )


def test_syntax_error_names_the_line(get_error_message):
    assert "line 2" in get_error_message("triples", "<a:1> <a:p> <a:2> .\n<a:1> <a:p> .\n", "a.nt")


def test_regional_english_label_is_preferred(read_content):
    content = TURTLE.replace('"Wall"@en, "Mauer"@de', '"Mauer"@de, "Wall"@en-US, "Mur"@fr')
    assert read_content("triples", content, "a.ttl").entities["name"].to_list() == ["Wall"]
