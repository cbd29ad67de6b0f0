"""Separator, header and quoting detection in delimited text."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

CLEAN_CSV = "user,item,weight,at\nu1,a,4.5,2024-01-31 10:00:00\nu2,b,1200,2024-02-01 11:00:00\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace(",", ";").replace("4.5", "4,5").replace("1200", "1.200"),
        CLEAN_CSV.replace(",", " | "),
        CLEAN_CSV.replace("1200", '"1,200"'),
        CLEAN_CSV.replace("\n", ",,\n"),
        CLEAN_CSV.replace("\n", "\n\n,,,\n"),
        CLEAN_CSV.replace("user,item,weight,at", "Customer ID, SKU ,Score,TIMESTAMP"),
        CLEAN_CSV.replace("user,item", "userId,product_id"),
        CLEAN_CSV.replace("u2", "user,item,weight,at\nu2"),
        'Orders, "spring\nUser,all\n\n' + CLEAN_CSV,
        CLEAN_CSV + "Total,,1204.5,\n",
        CLEAN_CSV.replace("at\n", "date,time\n").replace(" ", ","),
    ],
)
def test_csv_variants_equal_the_clean_file(read_content, text):
    assert read_content("interactions", text).interactions.equals(
        read_content("interactions", CLEAN_CSV).interactions
    )


def test_tsv_with_invalid_quoting_is_read_literally(read_content):
    items = read_content("items", 'id\ttitle\n1\t"Open\n2\t"Half" way\n', "a.tsv").items
    assert list(items["title"]) == ['"Open', '"Half" way']


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('a0,;|\t"\n é', min_size=1, max_size=6).map(lambda text: f"<{text}>"), min_size=2),
    st.sampled_from(",;|\t"),
)
def test_csv_writer_output_round_trips(read_content, cells, separator):
    rows = list(zip(cells, reversed(cells), strict=True))
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("source", "target"), *rows])
    assert read_content("citations", buffer.getvalue()).citations.rows() == rows
