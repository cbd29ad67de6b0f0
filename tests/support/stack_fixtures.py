"""Fixtures around one real stack per test process. Each test that writes uses a separate catalog."""

from itertools import count

import pytest

from edgewise.runtime import sample_data
from stack import start_temporary_stack
from support.neo4j_server import provide_neo4j_settings
from support.product import Product

_catalog_numbers = count()


@pytest.fixture(scope="session")
def product():
    """The shared stack."""
    with provide_neo4j_settings() as settings, start_temporary_stack(**settings) as stack:
        product = Product(stack.environment)
        with product.store:
            yield product


@pytest.fixture
def catalog():
    """An unused catalog name."""
    return f"c-{next(_catalog_numbers)}"


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The paths of the sample data, by name."""
    return sample_data.write_sample_files(tmp_path_factory.mktemp("sample"))


@pytest.fixture
def load(product, catalog, tmp_path):
    """A function that writes `text` to a file and runs `edgewise load` on it, by default into the test's catalog."""

    def load_text(kind, text, *options, name="file.csv", into=catalog):
        path = tmp_path / name
        path.write_text(text)
        return product.run_cli("load", into, kind, path, *options)

    return load_text


@pytest.fixture(scope="session")
def make_films(product, files):
    """A function that loads the sample films into a new catalog and trains the given models."""

    def create_film_catalog(catalog_name, *model_names):
        product.run_cli("load", catalog_name, "items", files["films"])
        product.run_cli("load", catalog_name, "interactions", files["views"])
        for model_name in model_names:
            options = ["--set", "epochs=15"] if model_name == "bigi" else []
            product.run_cli("train", catalog_name, model_name, *options)
        return catalog_name

    return create_film_catalog


@pytest.fixture(scope="session")
def films(product, make_films):
    """The name of a shared film catalog with `popular` and `bigi`. Tests must not modify it."""
    make_films("films", "popular")
    product.run_cli("train", "films", "bigi")
    return "films"
