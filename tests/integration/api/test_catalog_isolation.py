"""Writers that wait for one catalog's lock leave the API usable for everything else."""

from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx

from edgewise.schemas.limits import API_THREADS

#: More than the handler threads of both API processes.
WRITER_COUNT = 2 * API_THREADS + 44


def test_writers_waiting_for_a_lock_do_not_block_other_catalogs(product, catalog):
    other_catalog = f"{catalog}-other"
    event = {"user": "u", "item": "x"}
    for name in (catalog, other_catalog):
        product.send_request("POST", f"{name}/events", {"events": [event]})
    writers = httpx.Client(
        base_url=product.http.base_url,
        headers=product.http.headers,
        limits=httpx.Limits(max_connections=None),
        timeout=120,
        trust_env=False,
    )

    def send_write(index):
        if index % 2:
            return writers.put(f"{catalog}/items", json={"items": [{"id": index}]})
        return writers.post(f"{catalog}/events", json={"events": [event]})

    def check_while_locked(transaction):
        futures = [pool.submit(send_write, index) for index in range(WRITER_COUNT)]
        # No write can commit, so these are rejections. The writers that remain cannot fill the threads.
        completed = as_completed(futures, timeout=60)
        for _ in range(WRITER_COUNT - API_THREADS):
            rejection = next(completed).result()
            assert rejection.status_code == 503 and "Retry-After" in rejection.headers
        assert product.http.get(f"{product.settings.url}/healthz").is_success
        assert product.send_request("POST", f"{other_catalog}/events", {"events": [event]})["created"] == 1
        assert product.get(catalog)["sizes"]["events"] == 1
        return futures

    with writers, ThreadPoolExecutor(WRITER_COUNT) as pool:
        responses = [
            future.result() for future in product.store.run_locked_transaction(catalog, check_while_locked)
        ]
    acknowledged_count = sum(response.is_success for response in responses[::2])
    assert acknowledged_count and product.get(catalog)["sizes"]["events"] == 1 + acknowledged_count
