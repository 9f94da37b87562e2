"""What the tests of model files share: saving a model, and comparing two of them."""

import dataclasses
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rmm


def reloaded(model, path):
    rmm.save_model(model, path)
    content = json.loads(path.read_text(), parse_constant=pytest.fail)  # no NaN or Infinity
    assert content["format_version"] == 4
    return rmm.load_model(path)


def assert_same(new, old):
    """Equal in type and value, all the way down, but for what model files do not keep."""
    assert type(new) is type(old)
    if isinstance(old, np.ndarray):
        assert new.dtype == old.dtype or old.dtype.kind == new.dtype.kind == "U"
        assert_array_equal(new, old)
    elif isinstance(old, pd.DataFrame):
        pd.testing.assert_frame_equal(new, old, check_exact=True)
    elif isinstance(old, dict):
        assert new.keys() == old.keys(), new.keys() ^ old.keys()
        for key in old:
            assert_same(new[key], old[key])
    elif isinstance(old, list | tuple):
        for new_item, old_item in zip(new, old, strict=True):
            assert_same(new_item, old_item)
    elif hasattr(old, "__dict__") and not isinstance(old, type):
        assert_same(saved_state(new), saved_state(old))
    else:
        assert new == old


def saved_state(value):
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    state = {field.name: getattr(value, field.name) for field in fields} | vars(value)
    return {k: v for k, v in state.items() if k not in ("_proofs", "algorithm", "_history")}


def assert_saved_again_whole(model, source, folder):
    """Saved and loaded, it is the model of the file ``source``, with every setting."""
    again = reloaded(model, folder / "again.json")
    assert_same(again, rmm.load_model(source))
    if not isinstance(model, rmm.Solution):
        # SciPy's constraints print only their address.
        new, old = (re.sub(r" at 0x\w+", "", repr(each.get_params())) for each in (again, model))
        assert new == old
