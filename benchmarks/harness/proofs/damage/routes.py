"""Fit and certify a sheet as a user would: in Python, or on the command line."""

from __future__ import annotations

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import dask
import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

import rmm
from harness.proofs.damage.containers import CONTAINERS
from harness.proofs.damage.edits import bar_flags
from harness.proofs.damage.files import FILES
from harness.proofs.damage.sheets import LABEL, Column, Sheet
from harness.proofs.damage.studies import RADIUS, Study
from harness.proofs.damage.truth import class_text
from rmm._cli import main as command_line

_RAMPS, _RULES, _DEPTH = 4, 12, 3


class Verdicts(NamedTuple):
    prediction: np.ndarray
    safe: np.ndarray
    multiple: np.ndarray | None  # the command line leaves it out if all rows have one radius


def fit(sheet: Sheet, carrier: str, folder: Path, random: Generator) -> Any:
    """``carrier`` is a container, or a format of files."""
    if carrier in CONTAINERS:
        X = CONTAINERS[carrier](sheet)
        return _estimator(sheet.study).fit(X, sheet.rows.classes, eps=sheet.eps)
    labelled = replace(sheet, columns=[*sheet.columns, Column(LABEL, "other", sheet.rows.classes)])
    file, out = _write(labelled, carrier, folder, random), folder / "fitted.json"
    _run("fit", file, "--label", LABEL, "--out", out, *_flags(sheet.study))
    return rmm.load_model(out)


def certify_in_python(
    model: Any, sheet: Sheet, container: str, *, check_others: bool = False
) -> Verdicts:
    X = CONTAINERS[container](sheet)
    with dask.config.set(scheduler="synchronous"):
        (verdicts,) = dask.compute(rmm.certify(model, X, sheet.eps))
        if check_others:
            _check_others(model, X, sheet.eps, verdicts)
    predictions = np.array([class_text(label) for label in verdicts["prediction"]])
    return Verdicts(predictions, verdicts["safe"].to_numpy(), verdicts["multiple"].to_numpy())


def certify_file(model: Path, sheet: Sheet, form: str, random: Generator) -> Verdicts:
    file, out = _write(sheet, form, model.parent, random), model.parent / "verdicts.csv"
    _run("predict", model, file, "--out", out, *sheet.flags)
    with out.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    multiples = [row.get("certified_multiple") for row in rows]
    return Verdicts(
        np.array([class_text(row["prediction"]) for row in rows]),
        np.array([row.get("safe") == "True" for row in rows]),
        np.array(multiples, dtype=float) if all(multiples) else None,
    )


def _check_others(model: Any, X: Any, eps: Any, verdicts: Any) -> None:
    """The other functions that read a table must agree with ``certify``."""
    y, safe = verdicts["prediction"].to_numpy(), verdicts["safe"].to_numpy()
    if (np.asarray(model.predict(X)) != y).any():
        raise AssertionError("predict gives other classes than certify")
    if not np.isclose(accuracy := rmm.robust_accuracy(model, X, y, eps), safe.mean()):
        raise AssertionError(
            f"robust_accuracy is {accuracy}, but {safe.mean()} of the rows are safe"
        )
    if (np.asarray(model.predict(rmm.attack(model, X, y, eps))) != y)[safe].any():
        raise AssertionError("attack changes the class of a safe row")


def _write(sheet: Sheet, form: str, folder: Path, random: Generator) -> Path:
    ending, write = FILES[form]
    write(sheet, path := folder / f"table{ending}", random)
    return path


def _run(*words: Any) -> None:
    """Bad input is raised, as it is in Python."""
    with redirect_stdout(io.StringIO()), redirect_stderr(notes := io.StringIO()):
        code = command_line([str(word) for word in words])
    if code:
        message = notes.getvalue().rpartition("error: ")[2].strip()
        raise (ValueError if code == 2 else RuntimeError)(message)


def _estimator(study: Study) -> Any:
    maps: list[Any] = [rmm.features.Log(study.logged)] if study.logged else []
    if study.mixing is not None:
        beside = np.zeros((0, len(study.categories)))
        maps.append(rmm.features.Linear(block_diag(study.mixing, beside)))
    if study.basis != "linear":
        is_ramps = study.basis == "ramps"
        maps.append(rmm.features.Ramps(_RAMPS) if is_ramps else rmm.features.Rules(_RULES, _DEPTH))
    errors: dict[Any, Any] = {}
    for number in study.numbers:
        fixed = {"percent": "10%", "constant": RADIUS * number.scale}
        if bars := number.bar_labels:
            errors[number.label] = tuple(bars) if len(bars) == 2 else bars[0]
        elif number.bar in fixed:
            errors[number.label] = fixed[number.bar]
    return rmm.RMClassifier(
        eps=RADIUS if study.errors == "constant" else 0.0,
        errors={"named": errors or None, "radius": "radius"}.get(study.errors),
        features=maps or None,
        categorical_features=[category.label for category in study.categories] or None,
        **study.settings,
    )


def _flags(study: Study) -> list[str]:
    flags = []
    for name, value in study.settings.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            flags += [flag] * value
        else:
            flags.append(f"{flag}={','.join(map(str, value)) if np.ndim(value) else value}")
    for number in study.numbers:
        flags += bar_flags(number, number.bar_labels)
    flags += {"radius": ["--eps-column=radius"], "constant": [f"--eps={RADIUS}"]}.get(
        study.errors, []
    )
    bases = {"ramps": [f"--ramps={_RAMPS}"], "rules": [f"--rules={_RULES}", f"--depth={_DEPTH}"]}
    flags += bases.get(study.basis, [])
    flags += [f"--log={study.numbers[at].label}" for at in study.logged]
    flags += [f"--categorical={category.label}" for category in study.categories]
    return flags
