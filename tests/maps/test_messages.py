"""Errors and warnings keep their cells and keywords as data, for another front end to word."""

import numpy as np
import pytest

import rmm
from rmm._support.messages import Message
from rmm.features import Log, Rules

X = np.random.default_rng(0).uniform(1, 2, (30, 2))
y = X[:, 0] > 1.5


def marked(error):
    """The text, with each part that is data in brackets."""
    return Message(error).worded("<{}>".format, "[{}]".format)


@pytest.mark.parametrize(
    ("settings", "rows", "wanted"),
    [
        ({"features": Log()}, X * [1, -1], "in <row 0, column 1>, which has no logarithm"),
        ({"missing": "range"}, X * [1, np.nan], "a gap in <column 1>"),
        ({"missing": "range", "eps": 0.1}, X, "or [features=rmm.features.Ramps()]"),
        ({"features": Rules(), "C": None}, X, "such as [C=1000]"),
    ],
)
def test_an_error_keeps_its_parts(settings, rows, wanted):
    with pytest.raises(ValueError, match=r"Pass|Drop|Leave") as caught:
        rmm.RMClassifier(**settings).fit(rows, y)
    assert wanted in marked(caught.value)


def test_a_cure_keeps_its_parts():
    with pytest.warns(rmm.ConstantClassifierWarning) as caught:
        rmm.RMClassifier(threshold=50).fit(X, y)
    assert "found every class with [threshold=0]" in marked(caught[0].message)
