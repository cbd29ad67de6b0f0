"""Model settings that keep the fixtures small."""

_NEWS_SETTINGS = {
    "epochs": 3,
    "dimension": 8,
    "hidden": 4,
    "word_vectors": "random",
    "word_dimension": 4,
    "entity_dimension": 4,
}
SMALL_SETTINGS = {
    "popular": {},
    "text": {},
    "bigi": {"dimension": 8, "epochs": 20},
    "blend": {"units": 4, "members": 2},
    "kge": {"dimension": 8, "epochs": 15},
    "key2vec": {"dimension": 8, "buckets": 200},
    "voprec": {"dimension": 8},
    "dkn": _NEWS_SETTINGS | {"sentence_dimension": 4},
    "glory": _NEWS_SETTINGS | {"sentence_dimension": 4, "heads": 2, "entity_heads": 2},
}
