"""Loading vendor exports, and the agreement of a dry run with the load."""

from pathlib import Path

import pytest

from edgewise.errors import InvalidInput

EXPORT_DIRECTORY = Path(__file__).parents[2] / "unit" / "readers" / "exports"


def test_dry_run_and_load_report_the_same_papers(product, catalog):
    names = ("lens.csv", "chapters-share-doi.bib", "pubmed.csv", "pubmed.nbib", "web-of-science-tabs.txt")
    arguments = ("load", catalog, "papers", *(str(EXPORT_DIRECTORY / name) for name in names))
    preview = product.run_cli(*arguments, "--dry-run")
    result = product.run_cli(*arguments)
    assert "9 items, 1 citations" in preview.stdout
    assert "9 items, 1 new citations" in result.stdout
    assert result.stderr.startswith(preview.stderr)
    query = "MATCH (a:Item {catalog: $c})-[:CITES]->(b) RETURN a.title, b.title"
    assert product.run_cypher(query, c=catalog) == [["Moss on north walls", "Ferns in mortar"]]


def test_dry_run_reports_an_attribute_type_conflict(load):
    load("items", "id,size\na,3\n")
    with pytest.raises(InvalidInput, match="has the type number"):
        load("items", "id,size\nb,large\n", "--dry-run")
