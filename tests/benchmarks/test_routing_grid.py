import numpy as np
import pandas as pd
import pytest
import speed
from harness.speed import routing
from harness.speed import routing_grid as grid

pytestmark = pytest.mark.slow


def test_more_draws_only_add_problems_and_the_halves_share_none():
    few, many = (set(grid.cases("reporting", draws)) for draws in (2, 5))
    assert set(grid.STALLING) < few < many
    assert not many & set(grid.cases("tuning", 5))


def test_a_rival_that_proves_nothing_is_not_the_fastest_and_auto_must_prove():
    rows = [
        ("a", "auto", 1.0, "optimal"),
        ("a", "newton", 0.1, "inaccurate"),
        ("a", "active_set", 0.0, "refused"),
        ("a", "interior_point", 0.5, "optimal"),
        ("a", "socp", 4.0, "time_limit"),
        ("b", "auto", 1.0, "inaccurate"),
        ("b", "socp", 2.0, "optimal"),
    ]
    table = pd.DataFrame(rows, columns=["case", "method", "seconds", "outcome"]).assign(tried="")
    found = routing.ratios(table)
    assert found["fastest"].tolist() == ["interior_point", "socp"]
    assert found["over fastest"].tolist() == [2, np.inf]
    assert found["over socp"].tolist() == [0.25, np.inf]


def test_a_record_is_resumed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(routing, "warm_up", lambda: None)
    record = tmp_path / "routing.csv"
    command = ["routing", "--only", "cancer[100]", "--draws", "1", "--record", str(record)]
    command += ["--out", str(tmp_path / "results")]
    speed.main(command)
    first = record.read_text()
    assert {"auto", "newton", "socp"} <= set(pd.read_csv(record)["method"])
    speed.main(command)
    assert record.read_text() == first
    speed.main([*command, "--again"])
    assert record.read_text().removeprefix(first).count("\n") == 1
    assert "95% of 1 problems" in capsys.readouterr().out


def test_missing_data_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(routing, "warm_up", lambda: None)
    with pytest.raises(SystemExit):
        speed.main(["routing", "--only", "golub", "--record", str(tmp_path / "routing.csv")])
    assert "golub.csv is needed" in capsys.readouterr().err
