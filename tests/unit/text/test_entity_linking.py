"""Entity linking by surface forms."""

import unicodedata

import pytest

from edgewise.data import Document, Mention
from edgewise.text.entity_linking import EntityLinker

SURFACE_FORMS = [
    ("New York", "city", 9),
    ("New York Times", "paper", 2),
    ("in New York", "mislabeled", 1),
    ("U.S.", "usa", 20),
    ("NATO", "nato", 4),
    ("AT&T", "phones", 0),
    ("Apple", "firm", 1),
    ("Target", "shop", 5),
    ("Amazon (company)", "amazon", 0),
    ("Beyoncé", "singer", 0),
    ("Macy's", "store", 2),
    ("St. Louis", "louis", 1),
    ("Rolls-Royce", "cars", 1),
    ("Neal", "neal", 3),
    ("Don", "river", 3),
    ("The Who", "band", 0),
    ("It", "film", 9),
    ("Monday", "day", 9),
    ("2019", "year", 9),
    ("machine learning", "field", 0),
    ("Jordan", "country", 6),
    ("Georgia", "state", 3),
    ("Georgia", "republic", 3),
    ("Republic of Georgia", "republic", 0),
    ("Paris", "capital", 9),
    ("Paris", "texas", 1),
    ("", "nameless", 0),
]


@pytest.fixture(scope="module")
def linker():
    return EntityLinker(iter(SURFACE_FORMS), "en")


@pytest.mark.parametrize(
    ("title", "expected_ids"),
    [
        ("The New York Times opens an office in New York", "paper city"),
        ("What is new? York knows, and so do New Yorkers", ""),
        ("Talks between the US and Nato stall", "usa nato"),
        ("U.S. AND ALLIES MEET", "usa"),
        ("Tell us more", ""),
        ("What This Means For Us", ""),
        ("COME AND JOIN US", ""),
        ("Shares of Apple and AT&T fall", "firm phones"),
        ("An apple a day misses the target, says Neal", "neal"),
        ("Ten Easy Apple Recipes", ""),
        ("Apple growers fear frost", ""),
        ("Why Target Is Hiring", "shop"),
        ("Workers leave Amazon", "amazon"),
        ("BEYONCE sings", "singer"),
        ("why beyonce sings", "singer"),
        ("Beyoncé\u2019s show at Macy\u2019s sells out", "singer store"),
        ("A Rolls Royce stalls in St Louis", "cars louis"),
        ("Don't ask O'Neal", ""),
        ("Fans of The Who are the ones who queue", "band"),
        ("It rained on Monday in 2019", ""),
        ("Why Machine Learning Fails", "field"),
        ("A statue of Michael Jordan is unveiled", ""),
        ("Rain floods the streets of Jordan Park", ""),
        ("Rain reaches Southern Jordan at long last", "country"),
        ("Rain reaches Georgia and Paris", "capital"),
        ("", ""),
    ],
)
def test_title_links_to_expected_entities(linker, title, expected_ids):
    assert [mention.entity for mention in linker.find_mentions(Document(title))] == expected_ids.split()


def test_unambiguous_mention_resolves_ambiguous_surface_form(linker):
    document = Document("Georgia votes", "Polls open in the Republic of Georgia, and Georgia waits.")
    assert linker.find_mentions(document) == [Mention("republic", ("Georgia", "Republic of Georgia"))]


def test_mention_does_not_span_title_and_text(linker):
    assert linker.find_mentions(Document("Something New", "York has a bridge.")) == []


def test_decomposed_accents_match(linker):
    title = unicodedata.normalize("NFD", "Beyoncé sings")
    assert linker.find_mentions(Document(title)) == [Mention("singer", ("Beyoncé",))]


@pytest.mark.parametrize(
    ("language", "name", "title", "is_linked"),
    [
        ("da", "København", "Regn over Kobenhavn i dag", True),
        ("da", "Og", "Og så kom regnen", False),
        ("de", "Berlin", "Warum in Berlin Wohnungen fehlen und bald teurer werden", True),
        ("ja", "東京", "明日の東京は雨", True),
        ("hi", "भारत", "भारतीय टीम जीती", False),
        ("hi", "भारत", "आज भारत जीता।", True),
    ],
)
def test_linking_in_other_languages(language, name, title, is_linked):
    assert bool(EntityLinker([(name, "e", 0)], language).find_mentions(Document(title))) == is_linked
