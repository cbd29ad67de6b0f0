"""Validation of `.vec` files."""

import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\t1\t2\nb\t1\n", "line 2, column 'id': 'b' does not have 2 numbers"),
        ("a\t1\t2\nb\t1\tnan\n", "line 2, column 3: 'nan'"),
        ("a\t1\t2\nb\t0,5\t1\n", "line 2, column 2: '0,5'"),
        ("a,1,2\n", "has no numbers"),
        ("3 2\na 1 2\n", "declares 3 vectors, but the file has 1"),
    ],
)
def test_malformed_vectors_are_rejected(get_error_message, content, expected):
    assert expected in get_error_message("entities", content, "e.vec")


def test_different_dimensions_across_files_are_rejected(write_file):
    with pytest.raises(InvalidInput, match="vectors of dimension 1"):
        read("entities", [write_file("a.vec", "a 1 2\n"), write_file("b.vec", "b 1\n")])
