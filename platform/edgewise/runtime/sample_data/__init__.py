"""Small synthetic data sets of films, papers and news, for demos and tests."""

import random
from pathlib import Path

import polars as pl

from edgewise.runtime.sample_data import films, news, papers


def write_sample_files(output_directory: Path) -> dict[str, Path]:
    """Write the sample data, which is deterministic.

    Returns:
        The paths of the CSV files `films`, `views`, `papers`, `citations` and `triples`, and of `news`, a
        directory in MIND format.
    """
    news_directory = output_directory / "news"
    news_directory.mkdir(parents=True, exist_ok=True)
    tables = {
        **films.generate_tables(random.Random(0)),
        **papers.generate_tables(random.Random(0)),
        "triples": news.generate_triples(),
    }
    paths = {name: output_directory / f"{name}.csv" for name in tables}
    for name, records in tables.items():
        pl.DataFrame(records).write_csv(paths[name])
    for file_name, rows in news.generate_mind_files(random.Random(0)).items():
        content = "".join("\t".join(row) + "\n" for row in rows)
        (news_directory / file_name).write_text(content, encoding="utf-8")
    return paths | {"news": news_directory}
