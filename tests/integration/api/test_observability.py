"""Request metrics, access logs and diagnostics."""

import json


def test_request_is_counted_and_logged_with_its_id(product, films):
    def count_requests():
        lines = product.http.get(f"{product.settings.url}/metrics").text.splitlines()
        assert any(line.startswith('edgewise_model_version{catalog="films",model="bigi"}') for line in lines)
        return sum(
            float(line.split()[-1]) for line in lines if '_count{route="get_similar",status="404"' in line
        )

    initial_count = count_requests()
    for _ in range(5):
        response = product.http.get("films/similar?item=private", headers={"X-Request-ID": "mine-1"})
    assert (response.headers["X-Request-ID"], count_requests()) == ("mine-1", initial_count + 5)
    lines = [
        line for line in (product.settings.home / "logs/api.log").read_text().splitlines() if "mine-1" in line
    ]
    assert [json.loads(line)["status"] for line in lines] == [404] * 5
    assert "private" not in str(lines)


def test_doctor_reports_an_untrained_catalog_and_an_invalid_key(product, catalog):
    product.send_request("PUT", catalog, {})
    assert "edgewise train" in next(
        result["text"] for result in product.run_cli_json("doctor") if result["check"] == catalog
    )
    assert product.run_cli("doctor").exit_code == 0
    process = product.spawn_cli("doctor", EDGEWISE_API_KEY="wrong")
    assert "not known" in process.communicate()[0]
    assert process.returncode == 1
