"""A seeded share of ``benchmarks/proofs.py damage``, and proof that it can fail."""

from collections import Counter

import proofs
import pytest
from harness.proofs import damage
from harness.proofs.damage.trials import FAULTS, TABLES_PER_MODEL, run_model

import rmm


def _trials(models, tables):
    starts = (model * TABLES_PER_MODEL for model in models)
    return [trial for start in starts for trial in run_model(range(start, start + tables))]


@pytest.mark.parametrize(
    ("models", "tables"),
    [(range(12), 16), pytest.param(range(12, 60), TABLES_PER_MODEL, marks=pytest.mark.slow)],
    ids=["quick", "long"],
)
def test_damaged_tables_give_no_fault(models, tables):
    trials = _trials(models, tables)
    assert [trial for trial in trials if trial.outcome in FAULTS] == []
    assert Counter(trial.outcome for trial in trials)["held"] > 0.75 * len(models) * tables
    assert sum(trial.safe_rows for trial in trials) > 5 * len(trials)
    assert f"| all | {len(trials)} |" in damage.table(trials)


def _halves_the_bars(verdicts, X):
    return verdicts.assign(safe=verdicts.multiple > 0.5)


def _takes_the_unknown_as_exact(verdicts, X):
    return verdicts.assign(safe=verdicts.safe | (verdicts.multiple == 0))


def _doubts_other_containers(verdicts, X):
    return verdicts if type(X).__name__ == "DataFrame" else verdicts.assign(safe=False)


def _refuses_everything(verdicts, X):
    raise ValueError("X is no good.")


def _stumbles(verdicts, X):
    raise KeyError("flux")


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (_halves_the_bars, "false safe"),
        (_takes_the_unknown_as_exact, "false safe"),
        (_doubts_other_containers, "other verdicts"),
        (_refuses_everything, "wrong refusal"),
        (_stumbles, "crash"),
    ],
)
def test_a_faulty_certifier_is_caught(spoil, fault, monkeypatch, tmp_path, capsys):
    certify = rmm.certify
    monkeypatch.setattr(rmm, "certify", lambda model, X, eps: spoil(certify(model, X, eps), X))
    assert proofs.main(["damage", "--count", "16", "--out", str(tmp_path)]) == 1
    assert f"): {fault}: " in capsys.readouterr().out
