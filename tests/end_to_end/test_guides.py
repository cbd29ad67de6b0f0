"""Runs the shell and Python code blocks of the documentation in order, and checks their output."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest

from edgewise.storage.user_queries import unrestricted
from support.product import get_item_ids

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
CODE_BLOCK_PATTERN = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
#: One `edgewise` command, which runs in this process, or consecutive other lines, which run in Bash.
SHELL_STEP_PATTERN = re.compile(r"^edgewise (?:.*\\\n)*.*\n|(?:(?!edgewise ).*\n)+", re.MULTILINE)


@pytest.fixture(scope="module")
def run_page(product, tmp_path_factory):
    """A function that runs a page once, and returns a lookup of a step's output by a substring of its code."""
    working_directory = tmp_path_factory.mktemp("guides")
    environment = product.environment | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run_shell_step(step):
        if step.startswith("edgewise "):
            result = product.run_cli(*shlex.split(step.replace("\\\n", ""))[1:])
            assert result.exit_code == 0, result.output
            return result.stdout
        result = subprocess.run(["bash", "-ec", step], env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run_python_block(code, namespace):
        with patch.dict(os.environ, environment, clear=True), redirect_stdout(StringIO()) as stdout:
            exec(code, namespace)
        return stdout.getvalue()

    @cache
    def run_code_blocks(page_name):
        outputs = {}
        namespace = {}
        with chdir(working_directory):
            for language, code in CODE_BLOCK_PATTERN.findall((DOCS_DIRECTORY / page_name).read_text()):
                if language == "python":
                    outputs[code] = run_python_block(code, namespace)
                else:
                    outputs |= {step: run_shell_step(step) for step in SHELL_STEP_PATTERN.findall(code)}
        return lambda substring: next(output for step, output in outputs.items() if substring in step)

    return run_code_blocks


def get_first_column(table):
    return [line.split()[0] for line in table.splitlines()[1:]]


def test_shop_guide(run_page):
    get_output = run_page("guides/shop.md")
    assert get_first_column(get_output("--explain"))[0] == "bag"
    assert {"bag", "mat", "tent"}.isdisjoint(get_first_column(get_output("price < 100")))
    assert get_first_column(get_output("together")) == ["bag"]
    assert set(get_first_column(get_output("--history"))) == {"socks", "vest"}
    assert '"created":1' in get_output("curl")
    assert "sleeping bag" not in get_output("Client")


def test_papers_guide(run_page):
    get_output = run_page("guides/papers.md")
    for substring in ("--explain", "year >=", "search", "suggest"):
        assert len(get_first_column(get_output(substring))) == 5, substring
    assert "kelp forests" in get_output("keyphrases")
    assert "kelp" in get_output("Client")
    assert "blend" in get_output("evaluate")


def test_news_guide(run_page):
    get_output = run_page("guides/news.md")
    assert len(get_first_column(get_output("--explain"))) == 5
    assert len(get_first_column(get_output("--diversity"))) == 5
    assert "final" in get_output("Client")
    assert get_first_column(get_output("--user 2")) == ["final"]


def test_cookbook_lists_every_recipe_and_each_returns_rows(run_page):
    for guide_name in ("shop", "papers", "news"):
        run_page(f"guides/{guide_name}.md")
    get_output = run_page("cookbook.md")
    cookbook = (DOCS_DIRECTORY / "cookbook.md").read_text()
    for name in unrestricted.list_recipes():
        assert (DOCS_DIRECTORY.parent / f"cypher/recipes/{name}.cypher").read_text() in cookbook
        assert get_first_column(get_output(f"cypher {name} ")), name
    assert "Two-person tent" in get_output("AS sold")


def test_client_page(run_page, product):
    get_output = run_page("client.md")
    # Each row of the printed frame is (id, score, title). User 1 has seen "007", which co-occurs with "7".
    rows = re.findall(r"(?m)^│ (\S+) +┆ (\S+) +┆ (.+?) *│$", get_output("put_items"))[-2:]
    assert [(item_id, title) for item_id, _, title in rows] == [("7", "Sea maps"), ("8", "Bread")]
    response = product.get("books/recommendations", user="1", k=2, model="blend")
    assert get_item_ids(response) == ["7", "8"]
    expected_scores = [item["score"] for item in response["items"]]
    assert [float(score) for _, score, _ in rows] == pytest.approx(expected_scores, abs=1e-3)
    summary = product.get("books")
    assert [summary["sizes"][name] for name in ("items", "users", "events")] == [3, 2, 3]
    assert {model["name"] for model in summary["models"]} >= {"blend", "popular"}
    fractions = [float(line.split()[-1]) for line in get_output("start_training").splitlines()]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_console_page_prints_a_working_sign_in_link(run_page, product):
    url, _, api_key = run_page("console.md")("edgewise console").strip().partition("#key=")
    assert url == f"{product.settings.url}/console/"
    with httpx.Client(trust_env=False) as http_client:
        assert 'src="js/main.js"' in http_client.get(url).text
        response = http_client.get(
            f"{product.settings.url}/v1/key", headers={"Authorization": f"Bearer {api_key}"}
        )
    assert response.json()["scopes"] == ["admin"]
