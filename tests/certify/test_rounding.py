"""A set that comes within rounding of the boundary is not safe, as exact arithmetic judges it."""

from dataclasses import replace
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import rmm
from rmm._certify.fitted import BinaryModel, OneVsOneModel, OneVsRestModel
from rmm._maps import Chain, RuleBasis
from rmm._maps.bases.ramps import RampBasis
from rmm._maps.transforms.linear import LinearTransform
from rmm._maps.transforms.log import LogTransform
from rmm.sets import Ball, Box, Ellipsoid

CLASSES = np.array(["a", "b", "c"])
SETS = {
    "bars": lambda bars: bars,
    "box": Box,
    "lopsided": lambda bars: Box(bars, bars),
    "clipped": lambda bars: Box(bars, clip=(-1e9, 1e9)),
    "ball": lambda bars: Ball(bars[:, 0], order=3),
    "ellipsoid": lambda bars: Ellipsoid(bars[:, :, None] * bars[:, None, :]),
}


def binary(chain, w, b):
    return BinaryModel(chain, np.array([w], dtype=float), np.array([float(b)]), CLASSES[:2])


def ramps(cut):
    basis = RampBasis(np.array([cut - 1000, cut, cut + 3000]), np.array([3]))
    return binary(Chain(1, basis=basis), [2**0.5, 3 * 2**0.5], -1)


def three_classes(kind, slopes, cut):
    """Class b is above the cut, a is below it, and c is nowhere."""
    slopes = np.array(slopes, dtype=float)
    far = [0, 0, -1e9] if kind is OneVsRestModel else [0, 1e9, 1e9]
    return kind(Chain(1), slopes[:, None], far - slopes * cut, CLASSES)


MODELS = {  # each changes its prediction at the cut
    "weights": lambda cut: ([1.0], -cut),
    "threshold": lambda cut: binary(Chain(1), [1], 1000).cut_at(cut + 1000),
    "ovr": lambda cut: three_classes(OneVsRestModel, [7, 8, 0], cut),
    "ovo": lambda cut: three_classes(OneVsOneModel, [-1, 0, 0], cut),
    "linear": lambda cut: binary(Chain(1, None, (LinearTransform(np.array([[0.1]])),)), [10], -cut),
    "log": lambda cut: binary(Chain(1, None, (LogTransform(np.array([0])),)), [1], -np.log(cut)),
    "ramps": ramps,
    "rules": lambda cut: binary(Chain(1, basis=RuleBasis.of([[(0, 1, cut)]])), [2], -1),
}


def test_the_two_cases_that_were_safe_by_a_last_bit():
    assert 0.4 - 0.3 - 0.1 > 0
    assert not rmm.certify(([1.0], -0.3), [[0.4]], 0.1).safe.item()
    assert 90 - 0.7 * 90 > 27
    table = pd.DataFrame({"x": [1.0, 2, 34, 44] * 20})
    model = rmm.RMClassifier(errors={"x": "70%"}, norm="linf").fit(table, table.x > 27)
    for name in MODELS:
        at_27 = MODELS[name](27.0)
        at_27 = at_27 if name == "weights" else replace(at_27, header=model._fitted().header)
        bar = 0.7 * 90 if name == "weights" else None
        assert not rmm.certify(at_27, pd.DataFrame({"x": [90.0]}), bar).safe.item(), name


@pytest.mark.parametrize("kind", SETS)
@pytest.mark.parametrize("name", MODELS)
def test_a_bar_that_ends_on_the_cut_in_decimals_is_not_safe_and_a_shorter_one_is(name, kind):
    hundredths = np.arange(1, 200)[:, None] ** 2
    for cut in (30, 2700, 4110):
        model, X, bars = MODELS[name](cut / 100), (cut + hundredths) / 100, hundredths / 100
        verdicts = rmm.certify(model, X, SETS[kind](bars))
        assert not verdicts.safe.any()
        np.testing.assert_allclose(verdicts.multiple, 1, atol=1e-6)
        assert rmm.robust_accuracy(model, X, verdicts.prediction, SETS[kind](bars)) == 0
        assert rmm.certify(model, X, SETS[kind](bars * (1 - 1e-6))).safe.all()
        if "score_low" in verdicts:
            assert (verdicts.score_low <= 0).all()


def exact(array):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(array, dtype=float))


def is_safe_exactly(lead, pull, norm):
    """Whether each lead is above the dual norm of its row of ``pull``."""
    if norm == "l2":
        return (lead > 0) & (lead**2 > (pull**2).sum(axis=1))
    return lead > (abs(pull).sum(axis=1) if norm == "linf" else abs(pull).max(axis=1))


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array, da.from_array])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("norm", ["l2", "linf", "l1"])
def test_sums_that_cancel_are_never_safe_against_exact_arithmetic(norm, classes, form):
    random, n, p = np.random.default_rng(classes), 150, 12
    W, b = random.normal(size=(classes, p)), np.zeros(classes)
    X, bars = random.normal(size=(n, p)), random.uniform(0.5, 1, (n, p))
    # Far along the boundary, the terms are a million times the leads.
    along = np.linalg.svd(W)[2][-1]
    X = (X + 10.0 ** random.integers(0, 7, (n, 1)) * along).astype(np.float32).astype(float)
    W[0] *= classes > 2
    model = OneVsRestModel(Chain(p), W, b, CLASSES) if classes > 2 else binary(Chain(p), W[1], 0)
    own = (X @ W.T).argmax(axis=1)
    steps = [W[own] - W[(own + shift) % classes] for shift in range(1, classes)]
    dual = {"l2": 2, "linf": 1, "l1": np.inf}[norm]
    radii = [(X * w).sum(axis=1) / np.linalg.norm(bars * w, dual, axis=1) for w in steps]
    bars *= np.min(radii, axis=0)[:, None]  # each set now ends on the boundary, to rounding
    steps = [exact(W[own]) - exact(W[(own + shift) % classes]) for shift in range(1, classes)]
    leads = [(exact(X) * w).sum(axis=1) for w in steps]
    shares = []
    for shrink in (0, 1e-15, 1e-13, 1e-11, 1e-9, 1e-3):
        shrunk = bars * (1 - shrink)
        verdicts = rmm.certify(model, form(X), shrunk, norm=norm)
        safe = np.asarray(verdicts.safe)
        for lead, w in zip(leads, steps, strict=True):
            assert is_safe_exactly(lead, exact(shrunk) * w, norm)[safe].all()
        shares.append(safe.mean())
    assert shares[0] == 0
    assert shares[-1] == 1


@pytest.mark.parametrize("chain", [Chain(2), Chain(2, None, (LinearTransform(np.eye(2)),))])
@pytest.mark.parametrize("unit", [1e-2, 1e-3, 1e-4, 1e-5])
def test_errors_that_nearly_cancel_still_reach_the_boundary(unit, chain):
    """Two errors of 1 whose difference has a standard deviation of just the lead."""
    leads = np.arange(1, 30) * unit
    sets = Ellipsoid(1 - np.multiply.outer(leads**2 / 2, 1 - np.eye(2)))
    model, X = binary(chain, [1, -1], 0), np.c_[leads, 0 * leads]
    assert not rmm.certify(model, X, sets).safe.any()
    assert rmm.robust_accuracy(model, X, ["b"] * 29, sets) == 0
    assert rmm.certify(model, X, 0.999 * sets).safe.all()


def test_an_exact_value_on_a_rules_cut_is_safe_since_nothing_is_rounded():
    verdicts = rmm.certify(MODELS["rules"](0.3), [[0.3], [0.3]], [[0.0], [1e-30]])
    assert verdicts.prediction.tolist() == ["a", "a"]
    assert verdicts.safe.tolist() == [True, False]


@pytest.mark.parametrize("name", MODELS)
def test_explain_asks_for_a_shorter_bar(name):
    assert 0.999 < rmm.explain(MODELS[name](0.3), [[0.4]], Box(0.1)).bar_needed.iloc[0] < 1
