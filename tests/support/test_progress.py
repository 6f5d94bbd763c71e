"""Long work shows a bar on a terminal, and nowhere else."""

import io
import sys

import pyarrow as pa
import pytest
from rich.console import Console

from tests.helpers import answers, random_points
from triplet_graph.commands.output import print_table
from triplet_graph.support import progress


@pytest.mark.parametrize("is_terminal", [True, False])
def test_each_job_shows_its_steps_only_on_a_terminal(study, monkeypatch, is_terminal):
    screen = io.StringIO()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal, raising=False)
    console = Console(file=screen, force_terminal=is_terminal, force_interactive=is_terminal)
    monkeypatch.setattr(progress, "stderr", console)

    study.ingest(answers(random_points(10), 200))
    study.augment("none")
    study.sql("FROM augmented")
    for step in ("Working", "Counting votes", "Closing each anchor's graph", "Running the query"):
        assert (step in screen.getvalue()) == is_terminal
    assert is_terminal or not screen.getvalue()


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize("is_piped", [True, False])
def test_many_rows_show_a_bar_only_if_they_go_elsewhere(monkeypatch, capsys, format, is_piped):
    screen = io.StringIO()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True, raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: not is_piped, raising=False)
    console = Console(file=screen, force_terminal=True, force_interactive=True)
    monkeypatch.setattr(progress, "stderr", console)

    print_table(pa.table({"number": range(25_000)}), format)
    assert ("Printing" in screen.getvalue()) == is_piped
    assert len(capsys.readouterr().out.splitlines()) == 25_000 + (format == "csv")
