import numpy as np
import pytest

from rmm._files import ColumnChoices, Dialect, read_dataset


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "data"
        if isinstance(content, dict):
            with path.open("wb") as stream:
                np.savez(stream, **content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    def read(content, label="kind", dialect=None, **columns):
        columns = ColumnChoices(label=label, **columns)
        return read_dataset(write(content), columns, Dialect(**(dialect or {})))

    return read
