"""No value of a request is silently dropped or misread."""

import pytest

from edgewise import Client
from support.product import get_item_ids


@pytest.mark.parametrize("model", ["bigi", "popular"])
def test_empty_allow_list_returns_no_items(product, films, model):
    catalog = Client(product.settings.url, product.settings.api_key).catalog(films)
    title = catalog.item("f1")["title"]
    for request in (
        lambda **options: catalog.recommend("1", model=model, **options),
        lambda **options: catalog.similar("f1", **options),
        lambda **options: catalog.search(title, **options),
        lambda **options: catalog.together("f1", **options),
    ):
        assert len(request(exclude=[], boost=[], cap=()))
        assert not len(request(allow=[]))


@pytest.mark.parametrize(
    ("method", "path"), [("PUT", "users?id=1"), ("GET", "recommendations?user=1"), ("GET", "examples")]
)
def test_route_without_a_body_rejects_one(product, films, method, path):
    for content in (b'{"country": "DE"}', iter([b'{"country": "DE"}'])):
        response = product.http.request(method, f"{films}/{path}", content=content)
        assert response.status_code == 422
        assert "takes no request body" in response.json()["detail"]


@pytest.fixture(scope="module")
def search_path(product):
    """The path of a search that matches two items, with the prices 10 and 30."""
    items = [{"id": str(price), "title": "Lamp", "price": price} for price in (10, 30)]
    product.send_request("PUT", "priced/items", {"items": items})
    return "priced/search"


@pytest.mark.parametrize("number", ["NaN", "1nan0", "inf", "-Infinity", "1e999", "1_0"])
def test_options_accept_only_finite_decimal_numbers(product, search_path, number):
    for option in (
        {"filter": f"price > {number}"},
        {"boost": f"price > 1:{number}"},
        {"cap": f"price:{number}"},
    ):
        response = product.http.get(search_path, params={"q": "lamp", **option})
        assert response.status_code == 422
        assert number in response.json()["detail"]


@pytest.mark.parametrize("number", ["20", "20.", "+20.0", "2e1", ".2E+2"])
def test_filter_accepts_every_decimal_notation(product, search_path, number):
    assert get_item_ids(product.get(search_path, q="lamp", filter=f"price > {number}")) == ["30"]
