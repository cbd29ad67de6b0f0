"""The tagged JSON encoding of Neo4j values."""

import json

import pytest
from neo4j.spatial import WGS84Point
from neo4j.time import Date, DateTime, Duration

from edgewise.storage.values import from_tagged_json, to_tagged_json


@pytest.mark.parametrize(
    "value",
    [
        DateTime.from_iso_format("2024-01-31T14:05:09.000000000+01:00"),
        DateTime.from_iso_format("2024-01-31T14:05:09.123456789+01:00"),
        [Date(2020, 2, 3)],
        Duration(months=1, seconds=5),
        WGS84Point((12.5, 55.7)),
        b"\0\xff",
        2**62 + 1,
        "$date",
    ],
)
def test_tagged_value_round_trips(value):
    encoded = json.dumps({"key": to_tagged_json(value)})
    assert json.loads(encoded, object_hook=from_tagged_json)["key"] == value
