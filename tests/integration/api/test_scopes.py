"""What a key without the scope users can learn about users, and the owner key's revocation."""

import secrets
import socket

import pytest

from edgewise import Client
from edgewise.config.home import HomeDirectory
from edgewise.errors import Conflict, Forbidden, Unauthorized
from edgewise.runtime.owner_key import register_owner_key
from stack import start_stack
from support.product import wait_until


@pytest.fixture
def create_client(product):
    def create_client(scopes):
        return Client(
            product.settings.url, product.run_cli_json("keys", "create", "test", "--scope", scopes)["key"]
        )

    return create_client


def test_read_key_gets_recommendations_but_no_user_ids_or_histories(product, films, create_client):
    catalog = create_client("read").catalog(films)
    seen_item = product.get(f"{films}/users/history", user="1")["events"][0]["item"]
    assert len(catalog.recommend("1", k=3)) == 3
    assert catalog.rank([seen_item], "1")["seen"].to_list() == [None]
    assert catalog.rank([seen_item], history=[seen_item])["seen"].to_list() == [True]
    assert any(catalog.recommend(history=[seen_item], explain=True)["reasons"].to_list())
    assert catalog.examples().items
    assert catalog.examples().users == []
    for request in (
        lambda: catalog.history("1"),
        lambda: catalog.similar_users("1"),
        lambda: catalog.recommend("1", explain=True),
        lambda: catalog.rank([seen_item], "1", explain=True),
    ):
        with pytest.raises(Forbidden, match="scope users"):
            request()


def test_users_scope_adds_user_ids_and_histories(films, create_client):
    catalog = create_client("read,users").catalog(films)
    user = catalog.examples().users[0]
    seen_item = catalog.history(user)["item"][0]
    assert catalog.rank([seen_item], user)["seen"].to_list() == [True]
    assert any(catalog.recommend(user, explain=True)["reasons"].to_list())
    assert len(catalog.similar_users(user, k=2)) == 2


def is_valid(product, secret):
    try:
        return bool(Client(product.settings.url, secret).rights())
    except Unauthorized:
        return False


def revoke_owner_key(product, home):
    product.run_cli("keys", "revoke", home.get_secrets()["id"][:12])


def get_server_variables(product):
    names = ("neo4j_uri", "neo4j_password", "broker_url")
    return {f"EDGEWISE_{name.upper()}": getattr(product.settings, name) for name in names}


def test_serve_api_with_a_revoked_key_serves_only_the_other_keys(product):
    revoked = product.run_cli_json("keys", "create", "test")
    product.run_cli("keys", "revoke", revoked["id"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = get_server_variables(product) | {"EDGEWISE_API_KEY": revoked["key"]}
    api = product.spawn_cli("serve", "api", "--port", port, "--concurrency", 1, **variables)
    try:
        assert "revoked" in api.stderr.readline()
        with Client(f"http://127.0.0.1:{port}", product.settings.api_key) as client:
            wait_until(client.ready, pause=0.3)
            assert client.rights().scopes == ["admin"]
        with pytest.raises(Unauthorized):
            Client(f"http://127.0.0.1:{port}", revoked["key"]).rights()
    finally:
        api.terminate()
        api.communicate()


def test_revoked_generated_owner_key_is_replaced_at_the_next_start(product, tmp_path):
    home = HomeDirectory(tmp_path)
    revoked = register_owner_key(product.store, home, None)
    assert register_owner_key(product.store, home, None) == revoked
    revoke_owner_key(product, home)
    with start_stack(tmp_path, **get_server_variables(product)) as stack:
        replacement = stack.settings.api_key
    assert is_valid(product, replacement)
    assert not is_valid(product, revoked)
    assert register_owner_key(product.store, home, None) == replacement


def test_revoked_or_ordinary_key_never_becomes_the_owner_key(product, tmp_path):
    home, other_home = HomeDirectory(tmp_path / "first"), HomeDirectory(tmp_path / "second")
    generated = register_owner_key(product.store, home, None)
    revoked = secrets.token_hex(32)
    for directory in (home, other_home):
        register_owner_key(product.store, directory, revoked)
    with pytest.raises(Conflict, match="itself"):
        Client(product.settings.url, revoked).revoke_key(other_home.get_secrets()["id"][:12])
    revoke_owner_key(product, home)
    assert is_valid(product, register_owner_key(product.store, home, None))
    for rejected in (revoked, product.run_cli_json("keys", "create", "storefront")["key"]):
        with pytest.raises(Conflict, match="EDGEWISE_API_KEY"):
            register_owner_key(product.store, home, rejected)
    assert not is_valid(product, revoked)
    assert not is_valid(product, generated)
