from unittest.mock import patch

import pytest


@pytest.fixture
def shop_connection(product):
    """Configure the stack's own Neo4j as the external connection `shop`."""
    variables = {
        "EDGEWISE_CONNECTIONS__SHOP__URI": product.settings.neo4j_uri,
        "EDGEWISE_CONNECTIONS__SHOP__PASSWORD": product.settings.neo4j_password,
    }
    with patch.dict(product.environment, variables):
        yield
