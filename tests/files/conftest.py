import numpy as np
import pytest

from rmm._cli.fit import fit_model
from rmm._cli.new_file import read_new_file
from rmm._cli.parser import build_parser
from rmm._cli.training_file import read_training_file


def arguments(command, **flags):
    """The command's flags, by their names in argparse."""
    args = build_parser().parse_args(list(map(str, command)))
    assert set(flags) <= set(vars(args))
    vars(args).update(flags)
    return args


class Rows:
    """What a command made of a file."""

    def __init__(self, rows):
        self.X, self.y, self.kept, self.above = rows.X.values, rows.y, rows.kept, rows.X.above
        self.eps = rows.X.below if rows.eps is None else rows.eps
        self.names, self.units = list(rows.header.names or ()), rows.header.units
        self.file, self.place = rows.file, rows.features.place


@pytest.fixture
def write(tmp_path):
    def write(content, name="data"):
        path = tmp_path / name
        if isinstance(content, dict):
            with path.open("wb") as stream:
                np.savez(stream, **content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read_path():
    def read_path(path, label="kind", **flags):
        args = arguments(["fit", path, "--out", "unused"], label=label, **flags)
        return Rows(read_training_file(args).rows)

    return read_path


@pytest.fixture
def read(write, read_path, caplog):
    """Read a training file as `rmm fit` does."""
    caplog.set_level("INFO", "rmm.table")
    return lambda content, label="kind", **flags: read_path(write(content), label, **flags)


@pytest.fixture
def fit(write):
    def fit(content, label="kind", **flags):
        args = arguments(["fit", write(content), "--out", "unused"], label=label, **flags)
        return fit_model(args, read_training_file(args))

    return fit


@pytest.fixture
def read_later(write):
    """Read a file for a model, as `rmm predict` does, or with its labels as `rmm evaluate`."""

    def read_later(model, content, labelled=False, **flags):
        args = arguments(["predict", "unused", write(content, "later")], **flags)
        return Rows(read_new_file(args, model, labelled=labelled))

    return read_later
