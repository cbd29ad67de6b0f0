"""Reading of the MovieLens layouts."""

from datetime import UTC, datetime

import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read

LAYOUTS = {
    "csv": {
        "ratings.csv": "userId,movieId,rating,timestamp\n9,1,4.0,946684800\n",
        "movies.csv": 'movieId,title,genres\n1,"Été, Un (1990)",Action|Western\n2,Blank,(no genres listed)\n',
    },
    "100k": {
        "u.data": "9\t1\t4\t946684800\n",
        "u.item": f"1|Été, Un (1990)|01-Jan-1990|||0|1{'|0' * 16}|1\n2|Blank||||1{'|0' * 18}\n".encode(
            "latin-1"
        ),
    },
    "1m": {
        "ratings.dat": "9::1::4::946684800\n",
        "movies.dat": "1::Été, Un (1990)::Action|Western\n2::Blank::unknown\n".encode("latin-1"),
        "users.dat": "9::F::1::1::00123\n",
    },
    "10m": {
        "ratings.dat": "9::1::4::946684800\n",
        "movies.dat": "1::Été, Un (1990)::Action|Western\n2::Blank::(no genres listed)\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_layouts_produce_the_same_tables(tmp_path, write_file, layout):
    for name, content in LAYOUTS[layout].items():
        write_file(name, content)
    tables = read("movielens", [tmp_path])
    assert tables.interactions.rows() == [(None, "9", "1", "rating", 4.0, datetime(2000, 1, 1, tzinfo=UTC))]
    assert tables.items.select("id", "title", "categories", "year").rows() == [
        ("1", "Été, Un (1990)", ["Action", "Western"], 1990),
        ("2", "Blank", [], None),
    ]
    assert not tables.notes


def test_directory_without_ratings_is_rejected(tmp_path):
    with pytest.raises(InvalidInput, match="not a MovieLens directory"):
        read("movielens", [tmp_path])
