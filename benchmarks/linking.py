"""Measures the precision, recall and speed of the entity linker against Microsoft's links in the MIND sample.

    python benchmarks/linking.py DATA                  the test half
    python benchmarks/linking.py DATA --development    the half on which the linker's rules were chosen

Only articles with an abstract or a subcategory carry Microsoft's links, so no other is used. They are split into
ten folds by the CRC-32 of their id; the even folds are the development half. Each fold is linked with the
names and surface forms of the other nine. A link is an article and an entity, however often it is mentioned.
"""

import argparse
import gzip
import json
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgewise.data import Document, Mention
from edgewise.text.entity_linking import EntityLinker

FOLD_COUNT = 10
#: The text, the entity id and the mention count.
type SurfaceForm = tuple[str, str, int]


@dataclass(frozen=True)
class Article:
    """A MIND article with its gold entity links. `links` covers the title and the abstract."""

    fold: int
    title: str
    abstract: str
    title_links: list[dict[str, Any]]
    links: list[dict[str, Any]]


class LookupBaseline:
    """Links each longest case-insensitive match of a surface form to its most frequent entity."""

    def __init__(self, forms: Iterable[SurfaceForm], language: str) -> None:
        self.entities: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for text, entity, mention_count in forms:
            self.entities[tuple(re.findall(r"\w+", text.lower()))][entity] += mention_count

    def find_mentions(self, document: Document) -> list[Mention]:
        """Return a mention for each match, from left to right."""
        words = re.findall(r"\w+", f"{document.title} {document.text}".lower())
        mentions = []
        while words:
            size = next((size for size in range(8, 0, -1) if tuple(words[:size]) in self.entities), 0)
            if size:
                mentions.append(Mention(self.entities[tuple(words[:size])].most_common(1)[0][0]))
            words = words[size or 1 :]
        return mentions


def read_articles(data: Path) -> Iterator[Article]:
    """Yield the articles that have gold links."""
    # The file is parsed here, because the MIND reader merges a title's links with those of the abstract.
    with gzip.open(data / "news/mind-sample/news.tsv.gz", "rt", encoding="utf-8") as lines:
        for line in lines:
            record_id, _, subcategory, title, abstract, _, *links = line.split("\t")
            if subcategory or abstract:
                in_title, in_abstract = map(json.loads, links)
                fold = zlib.crc32(record_id.encode()) % FOLD_COUNT
                yield Article(fold, title, abstract, in_title, in_title + in_abstract)


def count_surface_forms(articles: Sequence[Article]) -> list[SurfaceForm]:
    """Return the surface forms, counted once per article as in a catalog, and the entity names."""
    mention_counts = Counter(
        pair
        for article in articles
        for pair in dict.fromkeys(
            (text, link["WikidataId"]) for link in article.links for text in link["SurfaceForms"]
        )
    )
    names = {link["WikidataId"]: link["Label"] for article in articles for link in article.links}
    return [(*pair, count) for pair, count in mention_counts.items()] + [
        (name, record_id, 0) for record_id, name in names.items()
    ]


def report_quality(
    articles: Sequence[Article], folds: range, linker_classes: Sequence[type[EntityLinker | LookupBaseline]]
) -> None:
    """Print the precision, recall and F1 of each linker class on `folds`."""
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for fold in folds:
        surface_forms = count_surface_forms([article for article in articles if article.fold != fold])
        entities = {entity for _, entity, _ in surface_forms}
        for linker_class in linker_classes:
            linker = linker_class(surface_forms, "en")
            for article in (article for article in articles if article.fold == fold):
                for field_name, document, links in (
                    ("title", Document(article.title), article.title_links),
                    ("title and abstract", Document(article.title, article.abstract), article.links),
                ):
                    gold_ids = {link["WikidataId"] for link in links}
                    predicted_ids = {mention.entity for mention in linker.find_mentions(document)}
                    counts[field_name, linker_class.__name__].update(
                        correct=len(gold_ids & predicted_ids),
                        predicted=len(predicted_ids),
                        gold=len(gold_ids),
                        linkable=len(gold_ids & entities),
                    )
    print(f"{sum(article.fold in folds for article in articles):,} articles")
    for (field_name, name), count in sorted(counts.items()):
        correct, predicted, gold = count["correct"], count["predicted"], count["gold"]
        print(
            f"{field_name:<19}{name:<15} precision {correct / predicted:.3f}  recall {correct / gold:.3f}  "
            f"F1 {2 * correct / (predicted + gold):.3f}  "
            f"({gold:,} links, {count['linkable'] / gold:.0%} to known entities)"
        )


def report_speed(articles: Sequence[Article]) -> None:
    """Print the time to build a linker with 50,000 surface forms, and its throughput."""
    surface_forms = count_surface_forms(articles)
    synthetic_forms = [
        (f"{text} {copy}", entity, mention_count)
        for copy in range(1, 9)
        for text, entity, mention_count in surface_forms
    ]
    start_time = time.process_time()
    linker = EntityLinker([*surface_forms, *synthetic_forms][:50_000], "en")
    build_end_time = time.process_time()
    for article in articles:
        linker.find_mentions(Document(article.title, article.abstract))
    throughput = len(articles) / (time.process_time() - build_end_time)
    print(
        f"50,000 forms in {build_end_time - start_time:.2f} CPU s; {throughput:,.0f} articles per CPU second"
    )


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    articles = list(read_articles(arguments.data))
    report_quality(
        articles, range(0 if arguments.development else 1, FOLD_COUNT, 2), (LookupBaseline, EntityLinker)
    )
    report_speed(articles)


if __name__ == "__main__":
    main()
