"""Seeded fuzzing of the API against its OpenAPI document."""

import subprocess
import sys

EXAMPLES_PER_ROUTE = 12


def test_generated_requests_cause_no_server_error_or_schema_violation(product, catalog, load, tmp_path):
    load("items", "id,title,price\n0,Tea,2\n1,Coffee,3\n00,Milk,1\n")
    load("interactions", "user,item\n0,0\n1,0\n1,1\n")
    product.run_cli("train", catalog, "blend")
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.catalog" = "{catalog}"\n')
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{product.settings.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {product.settings.api_key}", "--seed=1", "--phases=fuzzing"),
        "--checks=not_a_server_error,response_schema_conformance,content_type_conformance",
        f"--max-examples={EXAMPLES_PER_ROUTE}",
        *("--suppress-health-check=all", "--generation-database=none", "--no-shrink"),
        # These operations would delete or reconfigure the catalog, or occupy the workers.
        "--exclude-operation-id-regex=drop_catalog|post_job|put_catalog",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr
