"""A command that fails or warns, the advice that it gives, and the command that follows it."""

from pathlib import Path

import numpy as np
import pytest

import rmm

FILES = {
    "bars.csv": "x,x_err,z,y\n1,.1,5,a\n2,.1,3,a\n.5,.7,4,a\n5,.1,2,b\n6,.1,0,b\n7,.2,1,b\n",
    "gaps.csv": "x,x_err,y\n1,.1,a\n2,,a\n5,.1,b\n6,.1,b\n",
    "three.csv": "x,y\n" + "0,a\n5,b\n10,c\n" * 2,
    "renamed.csv": "u,v,kind\n1,5,a\n6,0,b\n",
    "relabelled.csv": "x,z,kind\n1,5,a\n6,0,b\n",
    "bare.csv": "1,5,a\n6,0,b\n",
    "short.csv": "1,5,\n6,0,\n",
    "ends.csv": "1,5,0,\n6,0,1,\n",
    "numbered.csv": "x,1,y\n1,0,0\n2,1,1\n",
    "marks.txt": "x!y\n1!a\n2!b\n",
    "titles.csv": "x,kind\nmm,type\n1,a\n2,b\n",
    "missing.csv": "x,y\n1,0\n2,1\n3,NA\n4,NA\n",
    "loose.arff": "@relation r\n@attribute x numeric\n@attribute y {a}\n@data\n1,a\n2,b\n3,a\n",
    "one.svm": "1 1:1\n-1 1:-1\n",
    "zero.svm": "1 0:1\n-1 0:-1\n",
    "ids.csv": "id,x,y\n"
    + "".join(f"{(7 * k % 11 + 1) * 3e17},{k % 5},{k % 2}\n" for k in range(40)),
}
FIT = "fit bars.csv --label y --errors '*=*_err'"
SIGNS = "--decreasing x --increasing z"


@pytest.fixture(autouse=True)
def files(run):
    for name, content in FILES.items():
        Path(name).write_text(content)
    Path("sjis.csv").write_bytes("x,y\n1,星。\n2,b\n".encode("shift_jis"))
    np.savez("two.npz", X_a=[[0], [1]], y_a=[0, 1], X_b=[[0], [2]], y_b=[0, 1])


def follow(run, line, advice, cures):
    """Each cure is flags to add, or a pair of flags to take out and what replaces them."""
    assert advice in run(line, None).err
    for cure in cures:
        cured = line.replace(*cure) if isinstance(cure, tuple) else f"{line} {cure}"
        assert advice not in run(cured).err


# fmt: off
@pytest.mark.parametrize(
    ("line", "advice", "cures"),
    [
        (f"{FIT} --log z", "0 in line 6, column 3 ('z'), which has no logarithm. Leave that column "
         "unlogged, clip it above zero, or add --ramps 8.", ["--ramps 8", ("--log z", "")]),
        (f"{FIT} --log x --cv 2 --C 1", "reaches -0.2 in line 4, column 1 ('x')", ["--ramps 8"]),
        (f"{FIT} --loss logistic --C inf", "Pass a finite --C, or leave out --loss.",
         ["--C 9", ("--loss logistic", "")]),
        (f"{FIT} --l1-ratio 0.5 --C inf", "Pass a finite --C, or leave out --l1-ratio.",
         ["--C 9", ("--l1-ratio 0.5", "")]),
        (f"{FIT} --l1-ratio 1 --C 1e-4", "Raise --C or lower --l1-ratio",
         ["--C 1", "--l1-ratio 0"]),
        (f"{FIT} --missing range", "Pass --norm linf, or --ramps 8.", ["--norm linf", "--ramps 8"]),
        (f"{FIT} --method bisection", "Pass --C inf, or leave out --method.",
         ["--C inf", ("--method bisection", "")]),
        (f"{FIT} --method native --backend scs", "Leave out --backend, or choose --method socp.",
         ["--method socp", ("--backend scs", "")]),
        (f"{FIT} --backend osqp", "such as 'clarabel'", ["--backend clarabel"]),
        (f"{FIT} --C 1e200", "pass --C inf", ["--C inf"]),
        (f"{FIT} --max-iter 1", "Raise --max-iter.", ["--max-iter 1000"]),
        (f"{FIT} --max-iter 1 --cv 2 --C 1", "optimal. Raise --max-iter or --time-limit",
         ["--max-iter 1000"]),
        (f"{FIT} --class-weight a=0", "a positive --class-weight", [("a=0", "a=2")]),
        (f"{FIT} {SIGNS} --C inf", "Pass a finite --C for a soft margin, or loosen --increasing "
         "and --decreasing.", ["--C 1", (SIGNS, "")]),
        (f"{FIT} --features x --no-intercept --C inf", "intercept: try leaving out --no-intercept",
         [("--no-intercept", "")]),
        (f"{FIT} --features x --eps-scale 50 --C inf", "classifier's --eps-scale does",
         ["--eps-scale 1"]),
        (f"{FIT} --features x --eps-scale 500", "classifier's --eps-scale does",
         ["--eps-scale 1"]),
        ("fit ids.csv --label y --drop id --scoring accuracy --C 1", "Add --cv 5, or leave it out",
         ["--cv 5", ("--scoring accuracy", "")]),
        (f"{FIT} --cv 5 --C 1 --eps-scale 1", "Lower --cv, or do not tune",
         ["--cv 3", ("--cv 5", "")]),
        (f"{FIT} --clip 0, --norm l2", "Leave out --norm", [("--norm l2", "")]),
        (f"{FIT} --clip 1,", "pass --drop-bad-rows", ["--drop-bad-rows"]),
        (f"{FIT} --encoding none", "Try utf-8", ["--encoding utf-8"]),
        (f"{FIT} --table 1", "Leave out --table", [("--table 1", "")]),
        (f"{FIT} --first-index 0", "Leave out --first-index", [("--first-index 0", "")]),
        ("fit bars.csv --label y --errors-below x=x_err", "together, or use --errors",
         ["--errors-above x=x_err", ("--errors-below", "--errors")]),
        ("fit bars.csv --label y --errors '*_err=*'", "pass --errors '*=*_err'",
         [("*_err=*", "*=*_err")]),
        ("fit bars.csv --label y --eps 1", "--errors '*=*_err' (or --error-suffix _err) in place "
         "of --eps", [("--eps 1", "--errors '*=*_err'"), ("--eps 1", "--error-suffix _err")]),
        ("fit gaps.csv --label y --errors x=x_err", "pass --missing range --norm linf",
         ["--missing range --norm linf"]),
        ("fit three.csv --label y --eps 1 --multi-class ovr", "Pass --multi-class ovo",
         ["--multi-class ovo"]),
        ("fit three.csv --label y --increasing x", "or leave out --increasing and --decreasing",
         [("--increasing x", "")]),
        ("fit ids.csv --label y", "Column 'id' of X is too large beside the others, or too far "
         "from zero, for a proof in float64. Centre and scale it (and eps too), as a classifier's "
         "--standardize does, or drop it",
         ["--standardize", "--drop id"]),
        ("fit bare.csv", "--label: first, last or a position", ["--label last"]),
        ("fit bare.csv --label y", "Give a position from 1 to 3", ["--label 3"]),
        ("fit ends.csv --label last", "column 3 or 4. Give its position from 1", ["--label 3"]),
        ("fit numbered.csv --label 1", "@1 for the first or @2", ["--label @1", "--label @2"]),
        ("fit marks.txt --label y", "named with --separator", ["--separator !"]),
        ("fit titles.csv --label last", "Pass --header LINE", ["--header 2"]),
        ("fit missing.csv --label y", "--exact-labels makes it a class", ["--exact-labels"]),
        ("fit sjis.csv --label y", "shift_jis", ["--encoding shift_jis"]),
        ("fit loose.arff --label last", "--format csv", ["--format csv"]),
        ("fit two.npz", "as in --table 1", ["--table 1"]),
        ("fit one.svm --label y", "Omit --label", [("--label y", "")]),
        ("fit zero.svm --first-index 1", "pass --first-index 0", ["--first-index 0"]),
    ],
)
def test_advice_on_fitting(run, line, advice, cures):
    follow(run, f"{line} --out m.json", advice, cures)


@pytest.mark.parametrize(
    ("fit", "line", "advice", "cures"),
    [
        (FIT, "predict m.json renamed.csv", "in its order with --features", ["--features u,v"]),
        (FIT, "evaluate m.json relabelled.csv --eps 1", "labels with --label", ["--label kind"]),
        (FIT, "evaluate m.json relabelled.csv --label kind", "or pass --eps, --eps-column or",
         ["--eps 1"]),
        (FIT, "predict m.json bare.csv", "Choose them with --features, --drop or --label",
         ["--features 1,2", "--drop 3", "--label 3"]),
        ("fit bare.csv --label 1 --features 2", "predict m.json short.csv",
         "list the columns with --features", ["--features 2"]),
    ],
)
def test_advice_on_later_files(run, fit, line, advice, cures):
    run(f"{fit} --out m.json")
    follow(run, line, advice, cures)
# fmt: on


def test_advice_for_a_model_whose_norm_has_no_flag(run):
    model = rmm.RMClassifier(eps=rmm.sets.Ball(0.1, order=3)).fit([[1, 5], [6, 0]], ["a", "b"])
    rmm.save_model(model, "m.json")
    line = "evaluate m.json bare.csv --label 3"
    follow(run, f"{line} --eps 1", "Pass --norm to choose", ["--norm l2"])
    follow(run, f"{line} --norm l1", "Leave out --norm", [("--norm l1", "")])


def test_advice_on_saving_arrays(run):
    X, y = np.array([[0], [1]], dtype=object), np.array(["a", "b"], dtype=object)
    np.save("alone.npy", X.astype(float))
    assert "or NPZ" in run("fit alone.npy --out m.json", 2).err
    np.savez("new.npz", X=X, y=y)
    assert "X.astype(float)" in run("fit new.npz --out m.json", 2).err
    np.savez("new.npz", X=X.astype(float), y=y)
    assert "y.astype(str)" in run("fit new.npz --out m.json", 2).err
    np.savez("new.npz", X=X.astype(float), y=y.astype(str))
    run("fit new.npz --out m.json")


def test_advice_to_fit_again(run):
    run("fit gaps.csv --label y --features x,x_err --drop-bad-rows --out m.json")
    for line, flags in (
        ("predict m.json gaps.csv", "--missing range"),
        ("predict m.json gaps.csv --probabilities", "--loss logistic"),
    ):
        assert flags in run(line, 2).err
        run(f"fit gaps.csv --label y --missing range {flags} --out m.json")
        assert len(run(line).out.splitlines()) == 5
