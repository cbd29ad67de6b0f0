"""Language detection, and the revisions of the sentence encoders."""

import re

import pytest

from edgewise.models.stored_object import StoredObject
from edgewise.models.weights_migration import migrate_format_1
from edgewise.text.languages import detect_language, get_sentence_encoder_name, split_encoder_name


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (
            "Kinderfahrrad blau,Wanderschuhe Damen,Kaffeemaschine,Regenjacke Herren,Schlafsack,Gartenstuhl klappbar",
            "de",
        ),
        (
            "Der Zauberberg,Die Verwandlung,Das Parfum,Die Blechtrommel,Der Vorleser,Im Westen nichts Neues",
            "de",
        ),
        ("绿茶,自行车,北京历史,iPhone 手机壳", "zh"),
        ("東京物語,羅生門,七人の侍,となりのトトロ", "ja"),
        ("기생충,올드보이,살인의 추억", "ko"),
        (
            "Toy Story (1995),Jumanji (1995),Grumpier Old Men (1995),Heat (1995),Sabrina (1995),Casino (1995)",
            None,
        ),
        ("Blue chair,Desk lamp,Camping tent,Rain jacket,Coffee maker,Garden hose,绿茶", None),
        (",".join(f"Artikel {number}" for number in range(100)), None),
        ("", None),
    ],
)
def test_language_of_short_titles(titles, expected):
    assert detect_language(titles.split(",")) == expected


@pytest.mark.parametrize("language", ["en", "de"])
def test_encoder_is_pinned_to_a_commit(language):
    _, revision = split_encoder_name(get_sentence_encoder_name(language))
    assert re.fullmatch("[0-9a-f]{40}", revision)


@pytest.mark.parametrize(("kind", "field"), [("sentences", "encoder"), ("news-words", "encoder_name")])
def test_format_1_weights_get_an_encoder_revision(kind, field):
    migrated = migrate_format_1(StoredObject(kind, {"encoder": "sentence-transformers/all-MiniLM-L6-v2"}))
    assert migrated.fields == {
        field: "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    }
