from dataclasses import replace

import accuracy
import numpy as np
import pytest
from harness.accuracy import svm as study
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

pytestmark = pytest.mark.slow

SMALL = study.Design(outer=2, inner=2, Cs=(0.1, 1.0), eps_scales=(0.0, 1.0))


@pytest.fixture(scope="module")
def tasks():
    return study.load_tasks()


def test_the_toy_run_reports_every_task(tasks, tmp_path, capsys):
    accuracy.main(["svm", "--toy", "--out", str(tmp_path)])
    rows = [line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines()[2:-2]]
    assert len(rows) == sum(1 + len(task.sizes) for task in tasks)
    for row in rows:
        svc, rm, difference = (float(cell.split("±")[0]) for cell in row[3:6])
        assert difference == pytest.approx(rm - svc, abs=0.11)


@pytest.mark.parametrize("which", [0, -1])
def test_the_baseline_is_scikit_learns_own(tasks, which):
    task = tasks[which].sample(100)
    scaler = StandardScaler(with_mean=False, with_std=task.standardize)
    theirs = make_pipeline(scaler, OneVsRestClassifier(SVC(C=0.1, kernel="linear")))
    ours = study.Baseline(task, 0.1)
    np.testing.assert_allclose(
        (task.X @ ours.coef_.T + ours.intercept_).squeeze(),
        theirs.fit(task.X, task.y).decision_function(task.X),
        atol=1e-9,
    )
    assert np.array_equal(ours.predict(task.X), theirs.predict(task.X))


def test_a_held_out_row_has_no_say_in_the_models_that_score_its_fold(tasks):
    task = replace(tasks[0].sample(60), sizes=(1,))
    test = task.folds(SMALL.outer)[0][1]
    spoiled = task.X.copy()
    spoiled[test[0]] *= 5
    before, after = (study.held_out_radii(replace(task, X=X), SMALL) for X in (task.X, spoiled))
    np.testing.assert_allclose(before[:, :, test[1:]], after[:, :, test[1:]], rtol=1e-12)
    assert not np.allclose(np.delete(before, test, axis=2), np.delete(after, test, axis=2))
