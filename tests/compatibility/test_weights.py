"""Weights that the release stored give the outputs that the release computed from them."""

import numpy as np
import pytest

from compatibility import adapter
from compatibility.fixture_files import list_weight_fixtures, read_json, read_stored_objects, read_weights

TOLERANCE = 2e-4
#: The sentence encoder runs in bfloat16 or float32, depending on the processor.
ENCODER_TOLERANCE = 0.03


def assert_outputs_match(actual, expected, tolerance, path):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key, value in expected.items():
            assert_outputs_match(actual[key], value, tolerance, f"{path}.{key}")
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=path)
    elif isinstance(expected, list):
        for index, (actual_value, expected_value) in enumerate(zip(actual, expected, strict=True)):
            assert_outputs_match(actual_value, expected_value, tolerance, f"{path}[{index}]")
    else:
        assert actual == expected, path


def test_fixtures_cover_every_released_kind():
    stored_objects = [
        stored for name in list_weight_fixtures() for stored in read_stored_objects(read_weights(name))
    ]
    released_kinds = read_json("weight-kinds.json")
    assert len(released_kinds) == 48
    assert {stored["kind"] for stored in stored_objects} == set(released_kinds)


@pytest.mark.parametrize("rewrite", [False, True], ids=["as-released", "rewritten"])
@pytest.mark.parametrize("name", list_weight_fixtures())
def test_weights_give_released_outputs(name, rewrite):
    fixture = read_json(f"weights/{name}.json")
    data = read_weights(name)
    outputs = adapter.compute_outputs(adapter.rewrite_weights(data) if rewrite else data)
    for key, expected in fixture["outputs"].items():
        runs_encoder = key == "new_items" and fixture["uses_sentence_encoder"]
        assert_outputs_match(outputs[key], expected, ENCODER_TOLERANCE if runs_encoder else TOLERANCE, key)
