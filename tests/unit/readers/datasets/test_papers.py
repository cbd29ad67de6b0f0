"""Reading of paper tables and bibliography exports."""

import json

import pytest

from edgewise.readers import read

OPENALEX_RECORD = {
    "id": "https://openalex.org/W1",
    "doi": "https://doi.org/10.1234/ABC",
    "ids": {"pmid": "https://pubmed.ncbi.nlm.nih.gov/42", "mag": 1},
    "display_name": "Über <i>graphs</i> &amp; walks",
    "abstract_inverted_index": {"walks": [1, 3], "5%": [0], "beat": [2]},
    "publication_year": 2020,
    "authorships": [{"author": {"display_name": "Ada A."}}, {"author": None, "raw_author_name": "Bo B."}],
    "primary_location": {"source": {"display_name": "Graph Letters"}},
    "keywords": [{"display_name": "graphs"}, {"display_name": "walks"}],
    "referenced_works": ["https://openalex.org/W2"],
}
BIBTEX = r"""
@string{gl = "Graph Letters"}
@article{key, Title = {{\"{U}ber {graphs} \& walks}}, author = {Ada A. and Bo B. and others},
  journal = gl, year = 2020, doi = {10.1234/ABC}, abstract = {5% walks
  beat \emph{walks}}, keywords = {graphs, walks}, note = {a}, note = {b},
  Unique-ID = {{ISI:000000000000001}},
  Cited-References = {{A, 2001, DOI {[}10.1234/X(1), 10.1234/typo].
    B, 2002, no identifier.}}}
"""
RIS = """Exported records
TY  - JOUR
ID  - 1
TI  - Über graphs & walks
AU  - Ada A.
AU  - Bo B.
T2  - Graph Letters
PY  - 2020/01/31/
DO  - doi:10.1234/ABC
AB  - 5% walks
beat walks
KW  - graphs
KW  - walks
UR  - https://arxiv.org/abs/2001.00001v2
N1  - References: A (2001) (https://doi.org/10.1234/X(1)); B (2002)
ER  -
"""
SCOPUS_HEADER = (
    "Authors,Title,Year,Source title,DOI,Link,Abstract,Author Keywords,Funding Text 1,References,EID\n"
)
SCOPUS_ROW = (
    '"Ada A., Bo B.",Über graphs & walks,2020,Graph Letters,10.1234/ABC,'
    "https://www.scopus.com/inward/record.uri?eid=2-s2.0-7&x=1,5% walks beat walks,graphs; walks,"
    'Grant,"A, DOI 10.1234/X(1); B",2-s2.0-7\n'
)
SCOPUS_ROW_WITH_EXTRA_CELL = SCOPUS_ROW.replace("Grant,", "Grant,See 10.1234/grant,")
IEEE = (
    "Document Title,Authors,Publication Title,Publication Year,Abstract,DOI,PDF Link,Author Keywords,"
    "Document Identifier\nÜber graphs & walks,Ada A.; Bo B.,Graph Letters,2020,5% walks beat walks,"
    "10.1234/ABC,https://ieeexplore.ieee.org/stamp/stamp.jsp?arnumber=9,graphs;walks,IEEE Journals\n"
)
EXPORTS = {
    "page.json": (json.dumps({"meta": {}, "results": [OPENALEX_RECORD]}), ["W1", "pmid:42"], "W2"),
    "list.json": (json.dumps([OPENALEX_RECORD], indent=1), ["W1", "pmid:42"], "W2"),
    "lines.jsonl.gz": (json.dumps(OPENALEX_RECORD), ["W1", "pmid:42"], "W2"),
    "a.bib": (BIBTEX, ["WOS:000000000000001"], "10.1234/x(1)"),
    "a.ris": (RIS, ["2001.00001"], "10.1234/x(1)"),
    "scopus.csv": (SCOPUS_HEADER + SCOPUS_ROW, ["2-s2.0-7"], "10.1234/x(1)"),
    "wide.csv": (SCOPUS_HEADER + SCOPUS_ROW_WITH_EXTRA_CELL, ["2-s2.0-7"], "10.1234/x(1)"),
    "resaved.csv": (
        SCOPUS_HEADER.replace("\n", ",\n") + SCOPUS_ROW_WITH_EXTRA_CELL,
        ["2-s2.0-7"],
        "10.1234/x(1)",
    ),
    "ieee.csv": (IEEE, ["ieee:9"], None),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_all_export_formats_produce_the_same_paper(read_content, name):
    content, aliases, cited_id = EXPORTS[name]
    tables = read_content("papers", content, name)
    assert tables.items_are_papers
    assert tables.items.to_dicts() == [
        {
            "id": "10.1234/abc",
            "title": "Über graphs & walks",
            "text": "5% walks beat walks",
            "authors": ["Ada A.", "Bo B."],
            "year": 2020,
            "venue": "Graph Letters",
            "keywords": ["graphs", "walks"],
            "doi": "10.1234/abc",
            "aliases": aliases,
        }
    ]
    if cited_id:
        assert tables.citations.rows() == [("10.1234/abc", cited_id)]
    else:
        assert tables.citations is None


def test_exports_of_one_paper_merge_and_keep_every_alias(write_file):
    items = read("papers", [write_file(name, content) for name, (content, *_) in EXPORTS.items()]).items
    assert items.height == 1
    assert set(items["aliases"][0]) == {alias for _, aliases, _ in EXPORTS.values() for alias in aliases}


def test_generic_table_keeps_its_ids_and_adds_aliases(read_content):
    text = "id,DOI,PMID,year,pages,references\nDOI:10.1/X,doi:10.1234/A,42,2020.0,3,b|c\nb,unknown,0,,4,\n"
    tables = read_content("papers", text)
    assert tables.items.select("id", "aliases", "year", "pages").rows() == [
        ("DOI:10.1/X", ["10.1234/a", "pmid:42"], 2020, 3),
        ("b", None, None, 4),
    ]
    assert tables.citations.rows() == [("DOI:10.1/X", "b"), ("DOI:10.1/X", "c")]
    assert "'unknown' at line 3" in tables.notes[0]


def test_paper_without_a_doi_uses_the_openalex_id(read_content):
    future_record = OPENALEX_RECORD | {"doi": None, "publication_date": "2999-01-01"}
    papers = read_content("papers", json.dumps(future_record), "a.json").items
    assert papers.select("id", "aliases").row(0) == ("W1", ["pmid:42"])


def test_citation_keys_and_titles_alone_do_not_merge_papers(read_content):
    def read_ids(name, *entries):
        return list(
            read_content("papers", "\n".join(f"@misc{{{entry}}}" for entry in entries), name).items["id"]
        )

    editorial = "title={Editorial}, author={Ada A.}, year=2020"
    first_ids = read_ids(
        "a.bib", f"k, {editorial}, number=1", f"k, {editorial}, number=2", "k, title={Editorial}"
    )
    second_ids = read_ids("b.bib", f"other, {editorial}, number=1", "k, title={Editorial}")
    assert len(set(first_ids)) == 3
    assert second_ids[0] == first_ids[0] and second_ids[1] not in first_ids
    assert read_ids("b.bib", f"other, {editorial}, number=1", "k, title={Editorial}") == second_ids


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            SCOPUS_HEADER + SCOPUS_ROW + SCOPUS_ROW_WITH_EXTRA_CELL.replace("Über graphs", "Über, graphs"),
            "line 3",
        ),
        (
            "a.csv",
            SCOPUS_HEADER + SCOPUS_ROW_WITH_EXTRA_CELL.replace(",2-s2.0-7\n", "\n"),
            "line 2, column 'EID'",
        ),
        ("a.csv", "title,year\nA,2020\n", "no column is named 'id'"),
        ("a.csv", "doi,title\n10.1234/a,A\n,B\n", "line 3, column 'doi'"),
        ("a.csv", "id,year\na,soon\n", "line 2, column 'year'"),
        ("a.bib", "@misc{a, title={A}}\n\n@misc{b, title={B\n@misc{c, title={C}}", "line 3"),
        ("a.bib", "just words", "no records"),
        ("a.ris", RIS.removesuffix("ER  -\n"), "line 2: the record is not terminated"),
        ("a.ris", RIS.removesuffix("ER  -\n") + RIS, "line 2: the record is not terminated"),
        ("a.ris", RIS + "TI  - Lost\nER  -\n", "line 17"),
        (
            "a.jsonl",
            json.dumps(OPENALEX_RECORD) + "\n" + json.dumps(OPENALEX_RECORD | {"authorships": 3}),
            "line 2, column authorships",
        ),
    ],
)
def test_malformed_export_error_names_the_position(get_error_message, name, content, expected):
    assert expected in get_error_message("papers", content, name)


def test_digest_ids_equal_those_of_release_0_1_0(read_content):
    content = (
        "@misc{a, title={Editorial}, author={Ada A.}, year=2020, number=1}\n@misc{b, title={Editorial}}\n"
    )
    paper_ids = read_content("papers", content, "a.bib").items["id"].to_list()
    assert paper_ids == ["sha256:fe3ab67f75e693e7469a2cea", "sha256:24aa8fff14c4d18154f42548"]
