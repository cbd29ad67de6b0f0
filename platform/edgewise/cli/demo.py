"""The commands `demo`, `sample` and `console`."""

import shlex
import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from edgewise.cli.connections import connect_api
from edgewise.cli.loading import load_data
from edgewise.cli.recommendations import find_similar_items, recommend_items
from edgewise.cli.stack import load_running_settings, start_stack
from edgewise.cli.training import train_models
from edgewise.errors import Unavailable

_EXAMPLE_USER_ID = "1"


class DemoDataset(StrEnum):
    """The data that `demo` loads."""

    SAMPLE = "sample"
    MOVIELENS = "movielens"


def run_demo(
    source: Annotated[
        DemoDataset, typer.Argument(help="A generated sample, or MovieLens from GroupLens.")
    ] = DemoDataset.SAMPLE,
) -> None:
    """Start the stack, load data, train, and show what to try next."""
    from edgewise.config.settings import load_settings
    from edgewise.runtime.sample_data import write_sample_files

    settings = load_settings()
    if source == DemoDataset.MOVIELENS:
        directory = _download_movielens(settings.movielens_url, settings.home)
        start_stack(detach=True)
        load_data("movielens", "movielens", [directory])
        _run_film_demo("movielens")
        _print_next_steps("movielens")
        return
    start_stack(detach=True)
    print("\nThis is a generated sample: its films, papers, news and users are invented.")
    paths = write_sample_files(settings.home / "sample")
    load_data("sample-films", "items", [paths["films"]])
    load_data("sample-films", "interactions", [paths["views"]])
    _run_film_demo("sample-films")
    print()
    load_data("sample-papers", "papers", [paths["papers"]])
    load_data("sample-papers", "citations", [paths["citations"]])
    _run_paper_demo("sample-papers", "p200")
    print()
    load_data("sample-news", "mind", [paths["news"]])
    load_data("sample-news", "triples", [paths["triples"]])
    _run_news_demo("sample-news")
    _print_next_steps("sample-films")


def write_sample(directory: Annotated[Path, typer.Argument(help="Created if it does not exist.")]) -> None:
    """Write the demo's generated films, papers and news as files."""
    from edgewise.runtime.sample_data import write_sample_files

    for path in write_sample_files(directory).values():
        print(path)


def print_console_link(
    open_browser: Annotated[
        bool, typer.Option("--open", help="Also open it in the default browser.")
    ] = False,
) -> None:
    """Print a link that opens the web console, signed in. It contains your API key."""
    link = _build_console_link()
    print(link)
    if open_browser:
        import webbrowser

        webbrowser.open(link)


def _build_console_link() -> str:
    settings = load_running_settings()
    # A browser never sends the URL fragment, so the key appears in no server log.
    fragment = f"#key={quote(settings.api_key, safe='')}" if settings.api_key else ""
    return f"{str(settings.url).rstrip('/')}/console/{fragment}"


def _download_movielens(url: str, home: Path) -> Path:
    """Download and extract MovieLens, and return the directory that contains `ratings.csv`."""
    from zipfile import BadZipFile, ZipFile

    from edgewise.runtime.downloads import Download, download_files

    archive_path = home / "movielens" / Path(url).name
    output_directory = archive_path.with_suffix("")
    print("MovieLens is by GroupLens (Harper and Konstan, 2015), for non-commercial use.")
    if not archive_path.exists():
        download_files([Download(url, archive_path)], "MovieLens")
    try:
        with ZipFile(archive_path) as archive:
            archive.extractall(output_directory)
        return next(output_directory.rglob("ratings.csv")).parent
    except BadZipFile, StopIteration:
        archive_path.unlink()
        raise Unavailable(f"The download {archive_path.name} is not a MovieLens archive.") from None


def _run_film_demo(catalog_name: str) -> None:
    train_models(catalog_name, "blend")
    _print_example_recommendations(catalog_name, "watched")
    print(f"\nThe console works while the rest trains: {_build_console_link()}\n", flush=True)
    # The example Cypher query needs a model with a vector index, which the blend lacks.
    train_models(catalog_name, "bigi")


def _run_news_demo(catalog_name: str) -> None:
    # The sample has fixed timestamps, so its articles must not expire.
    connect_api().send_catalog_request(catalog_name, "PUT", "", {"settings": {"lifetime_days": None}})
    train_models(catalog_name, "blend")
    # Random word vectors avoid the download of a pretrained encoder.
    train_models(catalog_name, "dkn", ["word_vectors=random"])
    _print_example_recommendations(catalog_name, "read")


def _run_paper_demo(catalog_name: str, item_id: str) -> None:
    from edgewise.runtime.gensim_installer import MISSING_MESSAGE, is_gensim_installed

    has_gensim = is_gensim_installed()
    if has_gensim:
        train_models(catalog_name, "key2vec")
    train_models(catalog_name, "voprec")
    train_models(catalog_name, "blend")
    api = connect_api()
    print(
        f"\nPaper {item_id}: {api.send_catalog_request(catalog_name, 'GET', '/items', id=item_id)['title']}"
    )
    if has_gensim:
        phrases = api.send_catalog_request(catalog_name, "GET", "/keyphrases", item=item_id, k=3)[
            "keyphrases"
        ]
        print(f"Keyphrases: {'; '.join(phrase['text'] for phrase in phrases)}")
    else:
        print(f"No keyphrases: {MISSING_MESSAGE}")
    print("Related, not yet cited:", flush=True)
    find_similar_items(catalog_name, item_id, k=5, exclude_linked=True, explain=True)


def _print_example_recommendations(catalog_name: str, verb: str) -> None:
    events = connect_api().send_catalog_request(
        catalog_name, "GET", "/users/history", user=_EXAMPLE_USER_ID, k=3
    )["events"]
    titles = "; ".join(event["title"] or event["item"] for event in reversed(events))
    print(f"\nUser {_EXAMPLE_USER_ID} last {verb}: {titles}")
    print(f"Recommended for user {_EXAMPLE_USER_ID}:", flush=True)
    recommend_items(catalog_name, _EXAMPLE_USER_ID, k=5, explain=True)


def _print_next_steps(catalog_name: str) -> None:
    script_path = Path(sys.argv[0]).absolute()
    command = "edgewise" if shutil.which("edgewise") else shlex.quote(str(script_path))
    url = f"{load_running_settings().url}/v1/catalogs/{catalog_name}/recommendations?user={_EXAMPLE_USER_ID}&k=5"
    query = (
        f"MATCH (m:Model {{catalog: '{catalog_name}', name: 'bigi'}}), "
        f"(u:User {{catalog: '{catalog_name}', id: '{_EXAMPLE_USER_ID}'}}) "
        "WITH m.property AS p, u, COUNT { (u)-[:INTERACTED]->() } AS seen "
        "CALL db.index.vector.queryNodes(p, seen + 50, u[p]) YIELD node, score "
        "WHERE NOT (u)-[:INTERACTED]->(node) RETURN node.title, score ORDER BY score DESC LIMIT 5"
    )
    print(f'\nTry it over HTTP:\n  curl -H "Authorization: Bearer $({command} env API_KEY)" "{url}"')
    print(f'\nOr in Cypher:\n  {command} cypher "{query}"')
    print(
        f"\nOr in the console. The link contains the owner's key, so do not share it:\n  {_build_console_link()}"
    )
    print(f"\nEdgewise keeps running until `{command} down`.")
