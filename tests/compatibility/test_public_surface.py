"""Every name that the release made public still exists. Additions are allowed."""

import json
import re

import pytest

from compatibility import adapter
from compatibility.fixture_files import read_json
from compatibility.public_surface import list_openapi_entries, list_public_surface

RELEASED_SURFACE = read_json("public-surface.json")
#: Prefixes of the released entries that were removed on purpose. Each change is in the changelog.
INTENDED_REMOVALS = (
    "GET /v1/catalogs/{catalog}/users/history accepts scope read",
    "GET /v1/catalogs/{catalog}/users/similar accepts scope read",
    # The route names the scope `metrics`, which `read` includes.
    "GET /metrics accepts scope read",
    # Outputs of training, which a request cannot set.
    "blend.epochs",
    "blend.kept",
    "blend.ranking",
    "blend.validation",
)


def list_unintended_removals(released, current):
    return sorted(entry for entry in set(released) - set(current) if not entry.startswith(INTENDED_REMOVALS))


@pytest.fixture(scope="module")
def current_surface():
    return list_public_surface()


@pytest.mark.parametrize("section", RELEASED_SURFACE)
def test_released_names_exist(section, current_surface):
    assert list_unintended_removals(RELEASED_SURFACE[section], current_surface[section]) == []


def test_http_api_accepts_released_requests_and_returns_released_fields():
    released = list_openapi_entries(read_json("openapi.json"))
    current = list_openapi_entries(adapter.get_openapi_document())
    removals = list_unintended_removals(released, current)
    assert [entry for entry in removals if not entry.endswith(" is required")] == []
    for entry in current - released:
        if entry.endswith(" is required"):
            parent = entry.removesuffix(" is required").rpartition(".")[0]
            route = " ".join(entry.split()[:2])
            is_nested = parent not in (f"{route} query", f"{route} body")
            assert (parent if is_nested else route) not in released, f"Breaks released requests: {entry}"


def test_released_openapi_components_keep_their_names():
    document = adapter.get_openapi_document()
    component_names = document["components"]["schemas"].keys()
    assert read_json("openapi.json")["components"]["schemas"].keys() <= component_names
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document))) <= component_names


def test_stored_model_settings_keep_their_values():
    """Scheduled training replays the settings that are stored with the live version."""
    versions = [
        version
        for exchange in read_json("responses.json")
        for version in exchange["response"].get("versions", ())
        if version["model"] != "imported"
    ]
    assert versions
    for version in versions:
        parsed = adapter.validate_model_settings(version["model"], version["asked"])
        assert parsed.items() >= version["asked"].items()
