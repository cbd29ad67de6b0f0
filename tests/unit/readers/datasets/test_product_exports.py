"""Item tables as shop systems export them."""

import json

import polars as pl
import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options


def test_merchant_feed_prices_are_numbers(read_export):
    items = read_export("items", "merchant-feed.tsv").items
    assert items.filter(pl.col("price") > 200).select("id", "price_currency").rows() == [("tent", "USD")]


def test_word_in_a_price_column_moves_to_a_text_attribute(read_export):
    tables = read_export("items", "price-with-one-word.csv")
    assert tables.items.filter(pl.col("price") > 100)["id"].to_list() == ["tent"]
    assert tables.items["price_text"].to_list() == [None, None, None, "call us"]
    assert "'call us' at line 5" in tables.notes[0]


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("x", ["$1,299", "$45"], [1299, 45]),
        ("x", ["1.299,50 €", "€ 9,90"], [1299.5, 9.9]),
        ("x", ["-£3.50", "R$ 12", "CHF 1'200.-"], [-3.5, 12, 1200]),
        ("x", ["12 PCS", "ABC 7"], ["12 PCS", "ABC 7"]),
        ("Sale Price", ["120 SEK", "99 kr", "15"], [120, 99, 15]),
        ("price", ["1.299 €"], ["1.299"]),
        ("price", ["low", "high", "3"], ["low", "high", "3"]),
    ],
)
def test_currency_is_separated_from_the_amount(read_content, column, cells, expected):
    rows = "".join(f"{index}\t{cell}\n" for index, cell in enumerate(cells))
    assert read_content("items", f"id\t{column}\n{rows}").items.to_series(1).to_list() == expected


def test_mixed_currencies_in_json_are_noted(read_content):
    content = json.dumps([{"id": "a", "price": "$5.50"}, {"id": "b", "price": "700 JPY"}])
    tables = read_content("items", content, "a.json")
    assert tables.items.rows() == [("a", 5.5, "$"), ("b", 700, "JPY")]
    assert "not converted" in tables.notes[0]


def test_woocommerce_published_is_a_flag(read_export):
    items = read_export("items", "woocommerce-products.csv").items
    assert "published_at" not in items
    assert items["published"].to_list() == [True, True, False]
    assert items["regular_price"].to_list() == [18, 55, 30]


def test_woocommerce_lists_html_and_drafts_are_converted(read_content):
    content = (
        "ID,Type,Name,Published,Description,Regular price,Categories\n"
        '1,simple,Cap,-1,<p>Warm &amp; soft</p>\\n<style>p{}</style>Wool,9,"Hats\\, caps, Sale"\n'
    )
    items = read_content("items", content).items
    assert items.select("published", "text", "categories").row(0) == (
        False,
        "Warm & soft\nWool",
        ["Hats, caps", "Sale"],
    )


@pytest.mark.parametrize("columns", [{}, {"id": "Handle"}])
def test_shopify_variants_merge_and_html_becomes_text(read_export, columns):
    items = read_export("items", "shopify-products.csv", **columns).items
    assert items.select("id", "title", "text", "tags", "published").rows() == [
        ("linen-shirt", "Linen shirt", "Light summer shirt", ["men", "summer"], True),
        ("rain-coat", "Rain coat", "Keeps you dry", ["women"], True),
    ]


@pytest.mark.parametrize("columns", [{}, {"id": "parent_asin"}])
def test_description_list_becomes_paragraphs(read_export, columns):
    items = read_export("items", "item-metadata-lists.jsonl", **columns).items
    assert items.select("id", "text").rows() == [("B01", "Boils fast.\n\nHolds two litres."), ("B02", None)]


def test_text_formula_is_unwrapped_and_missing_ids_are_listed(get_export_path):
    paths = [get_export_path("formula-isbn.csv")]
    with pytest.raises(InvalidInput, match=r"2 rows have no id \(lines 3, 4\)"):
        read("items", paths)
    assert read("items", paths, Options.from_arguments("UTC", skip=True)).items["id"].to_list() == [
        "0000000019"
    ]


def test_nested_categories_and_author_objects_become_names(read_content):
    records = [
        {
            "asin": "a",
            "categories": [["Books", "Fiction"], ["Kindle"]],
            "author": {"name": "Ana", "about": []},
        },
        {"asin": "b", "categories": "Tea|Jam", "author": None},
    ]
    items = read_content("items", json.dumps(records), "a.json").items
    assert items.rows() == [("a", ["Books", "Fiction", "Kindle"], ["Ana"]), ("b", ["Tea", "Jam"], None)]


def test_shopify_product_keeps_its_first_variant_and_image(write_file):
    content = (
        "Handle,Title,Variant SKU,Variant Price,Variant Compare At Price,Image Src\n"
        "tee,Tee,T-S,10.50,,front.jpg\ntee,,T-XL,14.00,20.00,back.jpg\ntee,,,,,chart.jpg\n"
        "cap,Cap,C,5.00,7.50,cap.jpg\n"
    )
    tables = read("items", [write_file("a.csv", content)], Options(columns=[("aliases", "Variant SKU")]))
    assert tables.items.select(
        "aliases", "variant_price", "variant_compare_at_price", "image_src"
    ).rows() == [
        (["T-S", "T-XL"], 10.5, None, "front.jpg"),
        (["C"], 5, 7.5, "cap.jpg"),
    ]
    assert any("2 variant or image row(s)" in note for note in tables.notes)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Animation  Children's Comedy", ["Animation", "Children's", "Comedy"]),
        ("'Science Fiction', 'Books'", ["Science Fiction", "Books"]),
    ],
)
def test_recbole_token_sequence_becomes_categories(read_content, cell, expected):
    items = read_content("items", f"item_id:token\tgenre:token_seq\n1\t{cell}\n2\t\n", "a.item").items
    assert items["categories"].to_list() == [expected, None]
