"""The `kge` version that a news job trains for its entity vectors."""

from support.product import wait_until


def test_failed_or_cancelled_news_job_leaves_no_live_entity_model(product, catalog, files):
    def submit_job(**settings):
        body = {"model": "dkn", "settings": {"word_vectors": "random", **settings}}
        return product.send_request("POST", f"{catalog}/jobs", body)["id"]

    product.run_cli("load", catalog, "mind", files["news"])
    product.run_cli("load", catalog, "triples", files["triples"])

    job_id = submit_job(epochs=500)
    wait_until(lambda: product.get_job(job_id)["stage"].startswith("dkn"))
    product.send_request("DELETE", f"{product.settings.url}/v1/jobs/{job_id}")
    assert product.wait_for_job(job_id)["state"] == "cancelled"
    assert product.get(catalog)["models"] == []

    # Without clicks in the training window, dkn has no training data.
    product.run_cli("catalog", catalog, "--set", "training_days=1")
    event = {"user": "u", "item": "n1", "type": "dislike"}
    product.send_request("POST", f"{catalog}/events", {"events": [event]})
    job = product.wait_for_job(submit_job(epochs=1))
    assert job["state"] == "failed"
    assert {result["model"]: result["state"] for result in job["results"]} == {
        "dkn": "skipped",
        "kge": "held",
    }
    assert product.get(catalog)["models"] == []
