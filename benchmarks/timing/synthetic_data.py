"""Synthetic data sets of any size, with topics, a long tail and hubs. They measure speed, not quality.

At scale 10, the shop has 10 million events on 500,000 items, and the library has 300,000 papers.
"""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

_SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprstvz", "aeiou")]
_WORDS = pl.Series(map("".join, product(_SYLLABLES, repeat=3)))
_STOP_WORDS = pl.Series(["of", "the", "for", "with", "and", "in"])
_START_TIMESTAMP = 1_700_000_000
_SECONDS_PER_DAY = 86_400
_ITEMS_PER_TOPIC = 250
_HEAVY_USER_EVENT_COUNT = 10_000


def _sample_skewed(rng: Generator, count: int, shape: int | tuple[int, ...], exponent: float) -> np.ndarray:
    """Return integers below `count`. A higher `exponent` makes low values more frequent."""
    return (count * rng.random(shape) ** exponent).astype(np.int64)


def _sample_by_topic(rng: Generator, topics: np.ndarray, count: int, noise_rate: float = 0.2) -> np.ndarray:
    """Return an index below `count` for each of `topics`. An index's topic is its value modulo the topic count."""
    topic_count = max(count // _ITEMS_PER_TOPIC, 1)
    on_topic = topics % topic_count + topic_count * _sample_skewed(rng, count // topic_count, len(topics), 2)
    is_noise = rng.random(len(topics)) < noise_rate
    return np.where(is_noise, _sample_skewed(rng, count, len(topics), 4), on_topic)


def _generate_texts(rng: Generator, text_count: int, word_count: int) -> pl.Series:
    shape = text_count, word_count
    topics = np.arange(text_count)[:, None] % max(text_count // _ITEMS_PER_TOPIC, 1)
    topic_words = 5000 + 40 * topics + _sample_skewed(rng, 60, shape, 2)
    common_words = _sample_skewed(rng, 5000, shape, 3)
    word_indices = np.where(rng.random(shape) < 0.5, topic_words, common_words)
    # Multiplying by a prime spreads neighboring indices over the vocabulary.
    words = _WORDS.gather((7919 * word_indices % len(_WORDS)).ravel())
    stop_words = _STOP_WORDS.gather(rng.integers(len(_STOP_WORDS), size=len(words)))
    words = stop_words.zip_with(pl.Series(rng.random(len(words)) < 0.25), words)
    return words.reshape(shape).arr.join(" ")


def _format_ids(prefix: str, indices: np.ndarray) -> pl.Series:
    return prefix + pl.Series(indices).cast(pl.String)


def _write_headerless_tsv(columns: list[object], path: Path) -> None:
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    frame.write_csv(path, separator="\t", include_header=False, quote_style="never")


def _join_article_ids(article_indices: np.ndarray, suffixes: list[str]) -> pl.Series:
    """Return each row of `article_indices` as space-separated ids, with one of `suffixes` per column."""
    article_ids = _format_ids("N", article_indices.ravel()) + pl.Series(suffixes * len(article_indices))
    return article_ids.reshape(article_indices.shape).arr.join(" ")


def write_shop(directory: Path, scale: float, rng: Generator) -> None:
    """Write a year of events. User 0 has 10,000 of them, and item 0 a hundredth of all."""
    event_count = round(1_000_000 * scale)
    item_count = round(50_000 * scale)
    user_count = round(25_000 * scale)
    activity = rng.lognormal(size=user_count).clip(0, 25)
    user_indices = rng.choice(user_count, event_count, p=activity / activity.sum())
    user_indices[: min(_HEAVY_USER_EVENT_COUNT, event_count // 10)] = 0
    user_topics = rng.integers(item_count, size=(user_count, 4))
    event_topics = user_topics[user_indices, _sample_skewed(rng, 4, event_count, 2)]
    item_indices = _sample_by_topic(rng, event_topics, item_count)
    is_heavy_user = user_indices == 0
    item_indices[is_heavy_user] = _sample_skewed(rng, item_count, is_heavy_user.sum(), 2)
    item_indices[-event_count // 100 :] = 0
    events = {
        "user": _format_ids("u", user_indices),
        "item": _format_ids("i", item_indices),
        "at": _START_TIMESTAMP + rng.choice(365 * _SECONDS_PER_DAY, event_count),
    }
    pl.DataFrame(events).sort("at").write_csv(directory / "train.csv")

    all_items = np.arange(item_count)
    items = {
        "id": _format_ids("i", all_items),
        "title": _generate_texts(rng, item_count, 6),
        "categories": _format_ids("c", all_items % 20),
        "year": 2025 - _sample_skewed(rng, 100, item_count, 6),
    }
    pl.DataFrame(items).write_csv(directory / "items.csv")


def write_library(directory: Path, scale: float, rng: Generator) -> None:
    """Write papers that each cite about twelve older ones."""
    paper_count = round(30_000 * scale)
    first_endpoints = rng.integers(paper_count, size=12 * paper_count)
    second_endpoints = _sample_by_topic(rng, first_endpoints, paper_count)
    citations = {
        "source": _format_ids("p", np.maximum(first_endpoints, second_endpoints)),
        "target": _format_ids("p", np.minimum(first_endpoints, second_endpoints)),
    }
    pl.DataFrame(citations).unique(maintain_order=True).write_csv(directory / "train.csv")

    all_papers = np.arange(paper_count)
    authors = {
        str(index): _format_ids("A. ", _sample_by_topic(rng, all_papers, paper_count, 0))
        for index in range(3)
    }
    papers = {
        "id": _format_ids("p", all_papers),
        "title": _generate_texts(rng, paper_count, 8),
        "abstract": _generate_texts(rng, paper_count, 40),
        "authors": pl.DataFrame(authors).select(pl.concat_list(pl.all())).to_series(),
        "year": 1995 + 30 * all_papers // paper_count,
    }
    pl.DataFrame(papers).write_ndjson(directory / "papers.jsonl")


def write_newsroom(directory: Path, scale: float, rng: Generator) -> None:
    """Write a week of impressions in MIND's layout, and a knowledge graph."""
    article_count = user_count = entity_count = round(5000 * scale)
    impression_count = round(10_000 * scale)
    all_articles = np.arange(article_count)
    entity_indices = _sample_by_topic(rng, all_articles, entity_count)
    mentions = (
        '[{"Label": "'
        + _WORDS.gather(entity_indices)
        + _format_ids('", "WikidataId": "Q', entity_indices)
        + '"}]'
    )
    titles = _generate_texts(rng, article_count, 10)
    categories = _format_ids("c", all_articles % 20)
    news = [_format_ids("N", all_articles), categories, "", titles, "", "", mentions, "[]"]
    _write_headerless_tsv(news, directory / "news.tsv")

    history_indices = _sample_by_topic(rng, np.arange(user_count).repeat(15), article_count)
    histories = _join_article_ids(history_indices.reshape(user_count, 15), [""] * 15)
    user_indices = rng.integers(user_count, size=impression_count)
    clicked = _sample_by_topic(rng, user_indices, article_count)
    unclicked = rng.integers(article_count, size=(impression_count, 11))
    timestamps = _START_TIMESTAMP + np.sort(rng.choice(7 * _SECONDS_PER_DAY, impression_count))
    behaviors = [
        np.arange(impression_count),
        _format_ids("U", user_indices),
        pl.from_epoch(pl.Series(timestamps)).dt.strftime("%m/%d/%Y %I:%M:%S %p"),
        histories.gather(user_indices),
        _join_article_ids(np.column_stack([clicked, unclicked]), ["-1"] + ["-0"] * 11),
    ]
    (directory / "train").mkdir()
    _write_headerless_tsv(behaviors, directory / "train" / "behaviors.tsv")

    heads = rng.integers(entity_count, size=4 * entity_count)
    triples = {
        "head": _format_ids("Q", heads),
        "relation": _format_ids("P", _sample_skewed(rng, 30, len(heads), 2)),
        "tail": _format_ids("Q", _sample_by_topic(rng, heads, entity_count)),
    }
    pl.DataFrame(triples).write_csv(directory / "triples.tsv", separator="\t")


GENERATORS: dict[str, Callable[[Path, float, Generator], None]] = {
    "shop": write_shop,
    "library": write_library,
    "newsroom": write_newsroom,
}


def ensure_dataset(parent_directory: Path, kind: str, scale: float) -> Path:
    """Return the directory of a synthetic data set, and generate it if it does not exist."""
    directory = parent_directory / f"{kind}-{scale:g}"
    if not directory.exists():
        directory.mkdir(parents=True)
        GENERATORS[kind](directory, scale, np.random.default_rng(0))
    return directory
