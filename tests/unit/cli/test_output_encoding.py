"""Output to a terminal whose encoding lacks some characters."""

import io
import sys

from edgewise import cli
from edgewise.cli import output


def test_unencodable_characters_are_escaped(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stdout)
    monkeypatch.setattr(cli.gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(cli, "app", lambda prog_name: output.print_table(["title"], [["Café 猫"]]))
    cli.main()
    assert stdout.buffer.getvalue().decode("cp1252").splitlines() == ["title", "Café \\u732b"]
