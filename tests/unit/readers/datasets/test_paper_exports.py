"""Papers as bibliographic databases and reference managers export them."""

import json

import polars as pl
import pytest

TITLE = "Moss on north walls"
OPENALEX_RECORD = {
    "id": "https://openalex.org/W1",
    "display_name": TITLE,
    "publication_year": 2020,
    "is_retracted": True,
    "authorships": [{"author": {"display_name": "Ana Moss"}}],
    "abstract_inverted_index": {"Moss": [0], "grows": [1]},
    "referenced_works": ["https://openalex.org/W2"],
}


@pytest.mark.parametrize(
    ("name", "expected_columns"),
    [
        (
            "latex-commands.bib",
            {
                "title": ["Faster grep for low-rank tables in LaTeX"],
                "authors": [["Moss, Ana", "Łukas, Ben", "Åberg, Cy"]],
            },
        ),
        (
            "crossref-and-strings.bib",
            {"year": [2020, 2019, 2019], "venue": ["Journal of Walls Letters", *["Wall Symposium"] * 2]},
        ),
        ("chapters-share-doi.bib", {"title": ["Dry stone", "Lime mortar"], "doi": ["10.5555/book.1", None]}),
        (
            "web-of-science-tabs.txt",
            {
                "id": ["10.5555/wos.1", "10.5555/wos.2", "WOS:000000000000003"],
                "title": [TITLE, "Ferns in mortar", "Ivy and frost"],
                "text": ["Moss grows in shade.", "Ferns root in lime.", "Ivy shields brick."],
                "authors": [["Moss, A"], ["Fern, B"], ["Ivy, C"]],
            },
        ),
        (
            "web-of-science-plain.txt",
            {"title": [TITLE], "authors": [["Moss, A", "Fern, B"]], "aliases": [["WOS:000000000000001"]]},
        ),
        (
            "pubmed.nbib",
            {
                "id": ["10.5555/pm.1", "pmid:10000002"],
                "title": [f"{TITLE}, and what it needs.", "Ferns in mortar."],
                "year": [2020, 2021],
            },
        ),
        ("ris-saved-as.txt", {"id": ["10.5555/ris.1"], "title": [TITLE]}),
        ("doi-in-l3.ris", {"id": ["10.5555/ris.1"]}),
        ("pubmed.csv", {"authors": [["Moss A", "Fern B", "Ivy C"]], "venue": ["Wall Stud"]}),
        (
            "zotero.csv",
            {
                "text": ["Bryophytes grow in shade.", "A field guide."],
                "item_type": ["journalArticle", "book"],
            },
        ),
    ],
)
def test_export_has_the_expected_fields(read_export, name, expected_columns):
    papers = read_export("papers", name).items
    assert papers.select(*expected_columns).to_dict(as_series=False) == expected_columns


@pytest.mark.parametrize("name", ["openalex-website.csv", "lens.csv", "semantic-scholar.jsonl"])
def test_first_paper_cites_the_second(read_export, name):
    tables = read_export("papers", name)
    assert tables.items["title"].to_list() == [TITLE, "Ferns in mortar"]
    assert tables.items["authors"][0][0] == "Ana Moss"
    assert tables.citations.rows() == [tuple(tables.items["id"])]


def test_map_of_a_source_column_reads_an_export_as_a_generic_table(read_export):
    assert read_export("papers", "zotero.csv", id="Key").items["id"].to_list() == ["AB12CD34", "EF56GH78"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("part_0000.gz", json.dumps(OPENALEX_RECORD)),
        ("part_0000.parquet", pl.DataFrame([OPENALEX_RECORD])),
        (
            "text.parquet",
            pl.DataFrame([OPENALEX_RECORD | {"abstract_inverted_index": '{"Moss": [0], "grows": [1]}'}]),
        ),
        (
            "works.csv",
            "id,display_name,publication_year,is_retracted,authorships.author.display_name,abstract,referenced_works\n"
            f"https://openalex.org/W1,{TITLE},2020,True,Ana Moss,Moss grows,https://openalex.org/W2\n",
        ),
    ],
    ids=["gzip", "parquet struct", "parquet text", "csv"],
)
def test_openalex_formats_give_the_same_paper(read_content, name, content):
    tables = read_content("papers", content, name)
    assert tables.items.select("id", "title", "text", "authors", "year", "is_retracted").rows() == [
        ("W1", TITLE, "Moss grows", ["Ana Moss"], 2020, True)
    ]
    assert tables.items["is_retracted"].dtype == pl.Boolean
    assert tables.citations.rows() == [("W1", "W2")]


@pytest.mark.parametrize(
    ("page", "expected_notes"),
    [
        (
            {"meta": {"count": 1066, "page": 1}, "results": [OPENALEX_RECORD]},
            ["page 1 of a longer result, with 1 of 1,066"],
        ),
        ({"meta": {"count": 1, "page": 1}, "results": [OPENALEX_RECORD]}, []),
        ({"total": 9, "offset": 0, "data": [{"paperId": "a", "externalIds": {}}]}, ["with 1 of 9"]),
    ],
)
def test_incomplete_result_is_noted(read_content, page, expected_notes):
    notes = read_content("papers", json.dumps(page), "page.json").notes
    assert all(expected in note for expected, note in zip(expected_notes, notes, strict=True))


@pytest.mark.parametrize(
    ("titles", "paper_count"),
    [
        (["Dry stone", "DRY STONE: a guide"], 1),
        (["Colour of dry stone walls", "Color of dry-stone walls"], 1),
        (["Dry stone walls, part I", "Dry stone walls, part II"], 2),
    ],
)
def test_shared_doi_merges_only_spellings_of_one_title(read_content, titles, paper_count):
    entries = [
        f"@incollection{{a, title = {{{title}}}, year = 2018, doi = {{10.5555/b}}}}\n" for title in titles
    ]
    item_ids = [
        set(read_content("papers", "".join(ordered), "a.bib").items["id"])
        for ordered in (entries, entries[::-1])
    ]
    assert len(item_ids[0]) == paper_count
    assert item_ids[0] == item_ids[1]


def test_rows_that_share_an_alias_count_as_one_paper(read_content):
    tables = read_content("papers", "doi,pmid,title,references\n10.5555/a,42,A,x\n,42,A,x\n")
    assert tables.items.select("id", "aliases").rows() == [("10.5555/a", ["pmid:42"])]
    assert tables.count_rows() == {"items": 1, "citations": 1}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("PT J\nTI A\nPT J\nTI B\nER\n", "line 1: the record is not terminated"),
        ("PMID- 1\nTI  - A\nstray text\n", "line 3: 'stray text' has no tag"),
        ('[{"id": "a", "author": [{"family": "Moss"}]}]', "CSL JSON"),
        ("1. Wall Stud. 2020;3:4-9.\n\nMoss, and ferns.\n\nPMID: 31\n", "PubMed summary or abstract"),
        ("%0 Journal Article\n%T Moss\n", "EndNote tagged"),
        ('<?xml version="1.0"?>\n<PubmedArticleSet>', "PubMed XML"),
        ('<?xml version="1.0"?>\n<xml><records><record>', "EndNote XML"),
        ("<!DOCTYPE html>\n<title>Sign in</title>", "HTML"),
        (b"%PDF-1.7\n\x00\xff", "PDF"),
        ("<http://a.example/1> <http://a.example/p> <http://a.example/2> .\n", "kind triples"),
    ],
)
def test_malformed_or_unsupported_export_is_named(get_error_message, content, expected):
    assert expected in get_error_message("papers", content, "export.txt")


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\textcolor{red}{Hot} \href{http://a.example}{walls}", "Hot walls"),
        (r"\LaTeX tables in \emph{plain \texttt{text}}", "LaTeX tables in plain text"),
        (r"Walls \textcolor", "Walls"),
    ],
)
def test_latex_commands_keep_their_text(read_content, latex, expected):
    assert read_content("papers", f"@misc{{a, title = {{{latex}}}}}", "a.bib").items["title"][0] == expected


@pytest.mark.parametrize("header", ["Lens ID,Title,Abstract", "Key,Title,Abstract Note"])
def test_publisher_markup_is_removed(read_content, header):
    abstract = "<jats:title>Aim</jats:title><jats:p>CO<sub>2</sub> &amp; pH <7 or >8</jats:p>"
    papers = read_content("papers", f"{header}\nA1,Growth of <i>E. coli</i>,{abstract}\n").items
    assert papers.select("title", "text").row(0) == ("Growth of E. coli", "Aim CO2 & pH <7 or >8")


def test_zotero_references_cite_only_dois(read_content):
    content = "Key,Item Type,Title,References\nA1,patent,Wall anchor,US123; 10.5555/a\n"
    assert read_content("papers", content).citations["target"].to_list() == ["10.5555/a"]


def test_tie_in_an_author_name_becomes_a_space(read_content):
    content = r"@misc{a, title = {Walls}, author = {Mu\~{n}oz, D.~E.}}"
    assert read_content("papers", content, "a.bib").items["authors"].to_list() == [["Muñoz, D. E."]]
