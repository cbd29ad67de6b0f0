from concurrent.futures import ThreadPoolExecutor

from edgewise.errors import Unavailable
from edgewise.storage import connection
from edgewise.storage.registry import catalogs
from support.product import wait_until


def test_every_writer_times_out_while_the_catalog_is_locked(product, catalog, monkeypatch):
    monkeypatch.setattr(connection, "_WRITER_TIMEOUT_FACTOR", 1 / product.settings.timeout_seconds)
    catalogs.ensure_catalog(product.store, catalog)

    def reserve_sequence_number():
        return store.run_locked_transaction(catalog, lambda transaction: transaction.sequence_number)

    def count_blocked_transactions():
        query = (
            "SHOW TRANSACTIONS YIELD status, parameters WHERE status STARTS WITH 'Blocked' RETURN parameters"
        )
        return sum(record[0].get("reserve") == 1000 for record in product.store.run_text(query))

    def check_while_locked(transaction):
        futures = [
            executor.submit(store.run_locked_transaction, catalog, id, reserve=1000)
            for _ in range(connection._CONNECTIONS_PER_CATALOG)
        ]
        futures.append(
            executor.submit(catalogs.ensure_catalog, store, catalog, time_zone="Europe/Copenhagen")
        )
        for future in futures:
            error = future.exception(timeout=60)
            assert isinstance(error, Unavailable) and f"locked the catalog {catalog!r}" in str(error)
        wait_until(lambda: count_blocked_transactions() == 0)
        return transaction.sequence_number

    with connection.GraphStore(product.settings) as store, ThreadPoolExecutor(3) as executor:
        sequence_number = product.store.run_locked_transaction(catalog, check_while_locked)
        assert sequence_number < reserve_sequence_number() < sequence_number + 1000
    assert product.get(catalog)["time_zone"] == "UTC"
