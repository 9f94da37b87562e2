import shlex
import shutil
from pathlib import Path

import pytest

from rmm._cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that has stars.csv, stars.json, line.csv and files/."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "files", "files")
    shutil.copy(FIXTURES / "catalogue.csv", "stars.csv")
    shutil.copy(FIXTURES / "format1-search.json", "stars.json")
    Path("line.csv").write_text("x,r,y\n0,0,-1\n1,1,-1\n3,0,+1\n4,0,+1\n")

    def run(line, code=0):
        returned, streams = main(shlex.split(line)), capsys.readouterr()
        assert code in (None, returned), streams.err
        return streams

    return run
