"""Fit one model, show it many damaged tables, and judge each answer."""

from __future__ import annotations

import pickle
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import rmm
from harness.proofs.damage import routes
from harness.proofs.damage.containers import CONTAINERS, CONTAINERS_WITH_UNITS, is_ascii
from harness.proofs.damage.edits import (
    ARRAY_EDITS,
    EDITS,
    TRAINING_EDITS,
    give_bars_as_array,
    name_bars_in_flags,
)
from harness.proofs.damage.files import FILES, FILES_WITH_UNITS
from harness.proofs.damage.routes import Verdicts
from harness.proofs.damage.sheets import Sheet, sheet_of
from harness.proofs.damage.studies import Rows, draw_rows, draw_study, pick
from harness.proofs.damage.truth import LOSSES, lose, possible_classes

TABLES_PER_MODEL = 50
FAULTS = ("false safe", "other verdicts", "wrong refusal", "crash")
OUTCOMES = ("held", "refused", *FAULTS)

_WITH_UNITS = (*CONTAINERS_WITH_UNITS, *FILES_WITH_UNITS)
_BEYOND_ASCII = {"FITS": "ECSV", "FITS data": "astropy"}
_EITHER_MARK = "could be .* Pass --decimal"  # as 1.234 and 1,234 both may
_EDITS_PER_TABLE = 4  # on average, of which some will not apply
# float32 moves a value by 1e-7 of itself, and a value may be a thousandth from a threshold.
_ROUNDING = 1e-3


class Trial(NamedTuple):
    number: int
    model: str
    damages: tuple[str, ...]
    outcome: str
    detail: str = ""
    safe_rows: int = 0


class Knowledge(NamedTuple):
    """The test rows after one loss, or none."""

    rows: Rows
    classes: list[set[str]]  # those that each row's truth may have
    plain: Verdicts | None  # on a plain DataFrame, unless that is refused


def run_model(numbers: Sequence[int]) -> list[Trial]:
    """The trials of these numbers, which all belong to one model."""
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        subject = Subject(numbers[0] // TABLES_PER_MODEL, Path(folder))
        try:
            subject.fit()
        except Exception as error:
            outcome, detail = _failure(error, [_EITHER_MARK] * subject.carrier.startswith("CSV"))
            return [Trial(numbers[0], str(subject), ("training",), outcome, detail)]
        return [_guarded(subject, number) for number in numbers]


def _guarded(subject: Subject, number: int) -> Trial:
    """Finding the truth calls ``predict``, which may fail too."""
    try:
        return subject.trial(number)
    except Exception as error:
        return Trial(number, str(subject), ("plain table",), *_failure(error, []))


class Subject:
    """A study and its model, which is fitted in Python or on the command line."""

    def __init__(self, seed: int, folder: Path) -> None:
        self.seed, self.folder = seed, folder
        self.random = random = np.random.default_rng([0, seed])
        # Few of these models can be fitted on Dask or without names, though all certify there.
        self.carrier = pick(
            random, [*(name for name in CONTAINERS if name not in ("Dask", "NumPy")), *FILES]
        )
        self.study = draw_study(
            random, has_units=self.carrier in _WITH_UNITS, for_command_line=self.carrier in FILES
        )
        self.training, self.test = draw_rows(self.study, random)
        self._knowledge: dict[str, Knowledge | None] = {}

    def __str__(self) -> str:
        return f"{self.study}, fitted on {self.carrier}"

    def fit(self) -> None:
        sheet = self._plain_sheet(self.training)
        for name in TRAINING_EDITS:
            if self.random.random() < 0.25:
                EDITS[name].apply(sheet, self.random)
        if not (is_ascii(sheet) and str(self.study.classes).isascii()):
            self.carrier = _BEYOND_ASCII.get(self.carrier, self.carrier)
        self.model = routes.fit(sheet, self.carrier, self.folder, self.random)
        self.file = self.folder / "model.json"
        rmm.save_model(self.model, self.file)
        self.copies = {
            "as fitted": self.model,
            "saved and loaded": rmm.load_model(self.file),
            "pickled": pickle.loads(pickle.dumps(self.model)),
        }

    def trial(self, number: int) -> Trial:
        random = np.random.default_rng([1, number])
        loss = pick(random, ["", "", *LOSSES])
        if (knowledge := self._known(loss)) is None:
            loss, knowledge = "", self._known("")
        assert knowledge is not None
        carrier = pick(random, [*CONTAINERS, *FILES])
        if number % TABLES_PER_MODEL == 0:
            return self._against_plain_fit(number)
        sheet = sheet_of(self.study, knowledge.rows)
        edits = self._edit(sheet, carrier, random)
        carrier = carrier if is_ascii(sheet) else _BEYOND_ASCII.get(carrier, carrier)
        causes = self._causes(loss, edits, carrier)
        if carrier in FILES:
            route = "command line"
            certify = partial(routes.certify_file, self.file, sheet, carrier, random)
        else:
            route = pick(random, list(self.copies))
            check_others = random.random() < 0.15
            edits += ["other functions"] * check_others
            model = self.copies[route]
            certify = partial(
                routes.certify_in_python, model, sheet, carrier, check_others=check_others
            )
        damages = (loss or "nothing lost", *edits, carrier, route)
        return Trial(number, str(self), damages, *_judge(certify, knowledge, sheet.order, causes))

    def _against_plain_fit(self, number: int) -> Trial:
        """The presentation of the training table must not matter either."""
        knowledge = self._known("")
        assert knowledge is not None
        sheet = self._plain_sheet(self.test)

        def certify() -> Verdicts:
            training = self._plain_sheet(self.training)
            twin = routes.fit(
                training,
                "astropy" if self.carrier in _WITH_UNITS else "pandas",
                self.folder,
                self.random,
            )
            return routes.certify_in_python(twin, sheet, "pandas")

        return Trial(number, str(self), ("training",), *_judge(certify, knowledge, sheet.order, []))

    def _plain_sheet(self, rows: Rows) -> Sheet:
        sheet = sheet_of(self.study, rows)
        if self.study.errors == "apart":
            give_bars_as_array(sheet)
        return sheet

    def _known(self, loss: str) -> Knowledge | None:
        if loss not in self._knowledge:
            self._knowledge[loss] = self._after(loss)
        return self._knowledge[loss]

    def _after(self, loss: str) -> Knowledge | None:
        random = np.random.default_rng([2, self.seed, ["", *LOSSES].index(loss)])
        rows = lose(self.study, self.test, loss, random) if loss else self.test
        if rows is None:
            return None
        classes = possible_classes(self.model, self.study, self.training, rows, random)
        try:
            plain = routes.certify_in_python(self.model, self._plain_sheet(rows), "pandas")
        except Exception:  # which the trials on these rows will meet, and judge
            plain = None
        return Knowledge(rows, classes, plain)

    def _edit(self, sheet: Sheet, carrier: str, random: Generator) -> list[str]:
        offered = {"", "file" if carrier in FILES else "python"}
        offered |= {"units"} if carrier in _WITH_UNITS else set()
        offered |= {"quantities"} if carrier in CONTAINERS_WITH_UNITS else set()
        offered |= {"index"} if carrier.startswith("pandas") else set()
        done = []
        for name in ARRAY_EDITS if carrier == "NumPy" else EDITS:
            edit = EDITS[name]
            chance = 0.4 if edit.needs == "units" else _EDITS_PER_TABLE / len(EDITS)
            is_chosen = edit.needs in offered and random.random() < chance and sheet.eps is None
            if is_chosen and edit.apply(sheet, random):
                done.append(name)
        needs_bars = self.study.errors == "apart" or (carrier == "NumPy" and sheet.of_role("bar"))
        if needs_bars and sheet.eps is None and not sheet.flags:
            (name_bars_in_flags if carrier in FILES else give_bars_as_array)(sheet, random)
            done.append("bars named in flags" if carrier in FILES else "bars as an array")
        return done

    def _causes(self, loss: str, edits: list[str], carrier: str) -> list[str]:
        """Patterns, of which a refusal must match one. Any other refusal is a fault."""
        causes = [EDITS[name].cause for name in edits]
        if not self.study.reads_by_name and carrier in CONTAINERS:
            causes += [EDITS[name].cause_by_position for name in edits]
        if self.study.settings["missing"] == "error":
            if loss in ("gap", "no category"):
                causes.append("value is missing|for a missing value|is NaN in row|cell is empty")
            elif loss not in ("", "unseen category"):
                causes.append("(eps|below|above) is NaN")
        if "other columns" in edits and (carrier == "ECSV" or "few rows" in edits):
            causes.append("begins with #")  # which ECSV leaves ambiguous, and text if all rows do
        if carrier.startswith("CSV"):
            causes.append(_EITHER_MARK)
        return [cause for cause in causes if cause]


def _judge(
    certify: Callable[[], Verdicts], knowledge: Knowledge, order: np.ndarray, causes: list[str]
) -> tuple[str, str, int]:
    """The outcome, what shows it, and how many rows were called safe."""
    try:
        verdicts = certify()
    except Exception as error:
        return *_failure(error, causes), 0
    if len(verdicts.safe) != len(order):
        return "other verdicts", f"{len(verdicts.safe)} verdicts for {len(order)} rows", 0
    safe_rows = int(verdicts.safe.sum())
    for place in np.flatnonzero(verdicts.safe):
        predicted, classes = verdicts.prediction[place], knowledge.classes[order[place]]
        if others := classes - {predicted}:
            detail = f"row {place} is safe as {predicted}, but may be {min(others)}"
            return "false safe", detail, safe_rows
    if knowledge.plain is not None and (detail := _difference(verdicts, knowledge.plain, order)):
        return "other verdicts", detail, safe_rows
    return "held", "", safe_rows


def _difference(verdicts: Verdicts, plain: Verdicts, order: np.ndarray) -> str:
    assert plain.multiple is not None
    prediction, safe, multiple = plain.prediction[order], plain.safe[order], plain.multiple[order]
    differs = verdicts.prediction != prediction
    differs |= (verdicts.safe != safe) & (abs(multiple - 1) > _ROUNDING)
    if verdicts.multiple is not None:
        differs |= ~np.isclose(verdicts.multiple, multiple, rtol=_ROUNDING, atol=_ROUNDING)
    if not differs.any():
        return ""
    at = differs.argmax()
    given = ", ".join(str(part[at]) for part in verdicts if part is not None)
    return f"row {at} is {given}, and not {prediction[at]}, {safe[at]}, {multiple[at]}"


def _failure(error: Exception, causes: list[str]) -> tuple[str, str]:
    message = " ".join(str(error).split())
    if isinstance(error, ValueError | TypeError) and any(re.search(c, message) for c in causes):
        return "refused", message
    if isinstance(error, ValueError):
        return "wrong refusal", message
    return "crash", f"{type(error).__name__}: {message}"
