"""The committed tables are what the stored results give, with no data at all."""

import pytest

from marginbook.cli import main
from marginbook.paths import ROOT, TABLES


@pytest.mark.parametrize("chosen", [["04"], pytest.param([], marks=pytest.mark.slow, id="all")])
def test_a_redraw_needs_no_data_and_gives_the_committed_tables(
    tmp_path, monkeypatch, capsys, chosen
):
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path / "empty"))
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    assert main(["redraw", *chosen, "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().err == ""
    pattern = f"{chosen[0]}_*" if chosen else "[0-9][0-9]_*"

    def made(root):
        tables = {p.name: p.read_text(encoding="utf-8") for p in (root / TABLES).glob(pattern)}
        return tables, {path.name for path in (root / "figures").glob(pattern)}

    assert made(tmp_path) == made(ROOT)
