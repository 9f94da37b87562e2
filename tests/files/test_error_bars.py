"""Pairing bars with features, and cells that are missing."""

import re
import shlex

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rmm

# Most of these tiny files cannot teach a model anything.
pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")


def table(*names):
    """The cells of column k are k and -k."""
    numbers = range(1, len(names) + 1)
    rows = [names, [*numbers], [-k for k in numbers]]
    return "".join(
        f"{','.join(map(str, r))},{k}\n" for r, k in zip(rows, ["kind", *"ab"], strict=True)
    )


def test_patterns_mix_and_features_without_a_bar_are_exact(read, caplog):
    content = table("psfMagErr_u", "psfMag_u", "V", "e_V", "z", "t", "noise", "e_gone")
    data = read(content, errors=["psfMag_*=psfMagErr_*", "*=e_*", "t=noise"])
    assert data.names == ["psfMag_u", "V", "z", "t"]
    assert data.eps.tolist() == [[1, 4, 0, 7]] * 2
    assert "left out 'e_gone', an error bar without a feature" in caplog.text


def test_one_bar_may_serve_two_features_and_the_feature_may_have_the_longer_name(read):
    assert read(table("a", "b", "s"), errors=["a=s", "b=s"]).eps[0].tolist() == [3, 3]
    assert read(table("u_mag", "u", "z"), errors=["*_mag=*"]).eps[0].tolist() == [2, 0]


def test_letter_case_counts_only_where_it_must(read):
    assert read(table("B", "b", "e_B"), errors=["*=e_*"]).eps[0].tolist() == [3, 0]
    assert read(table("Flux", "FLUX ERR"), errors=["*=*_err"]).eps[0].tolist() == [2]


def test_asymmetric_bars_go_by_magnitude_and_are_found_again(read, fit, read_later, caplog):
    flags = {"errors_below": ["*=e_*"], "errors_above": ["*=E_*"], "errors": ["z=dz"]}
    content = table("V", "e_V", "E_V", "z", "dz", "r", "e_r")
    data, model = read(content, **flags), fit(content, **flags)  # a lone e_r serves both sides
    assert (data.eps.tolist(), data.above.tolist()) == ([[2, 5, 7]] * 2, [[3, 5, 7]] * 2)
    with pytest.raises(ValueError, match="no bar above for 'z'"):
        read(content, errors_below=["*=e_*", "z=dz"], errors_above=["*=E_*"])
    names = ["e_r", "r", "dz", "z", "E_V", "e_V", "V"]
    later = read_later(model, table(*names))
    assert (later.eps[0].tolist(), later.above[0].tolist()) == ([6, 3, 1], [5, 3, 1])
    names.remove("E_V")
    assert read_later(model, table(*names)).eps is None
    assert "lacks the error bars 'E_V'" in caplog.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"errors": ["_err"]}, "write FEATURE=BAR"),
        ({"errors": ["*=a_err"]}, r"one \* on each side"),
        ({"errors": ["*=e_*"]}, "no pair of columns"),
        ({"errors_below": ["*=*_err"]}, "together"),
        ({"errors": ["*=*_err"], "eps": 1}, "not allowed with"),
        ({"errors": ["*=*_err"], "features": ["b"]}, "none of the chosen features"),
    ],
)
def test_patterns_that_cannot_be_meant(read, flags, message):
    with pytest.raises(ValueError, match=message):
        read(table("a", "a_err", "b"), **flags)


@pytest.mark.parametrize(
    ("feature", "bar"),
    [
        ("psfMag_u", "psfMagErr_u"),
        ("Vmag", "e_Vmag"),
        ("u_mag", "sig_u_mag"),
        ("u", "err_u"),
        ("parallax", "parallax_error"),
        ("koi_prad", "koi_prad_err2"),
        ("pl_orbper", "pl_orbpererr1"),
        ("MAG_AUTO", "MAGERR_AUTO"),
        ("w1mpro", "w1sigmpro"),
        ("mass", "mass_err_lower"),
        ("flux (mJy)", "flux error (mJy)"),
        ("height", "height.sd"),
        ("T", "T_uncertainty"),
    ],
)
def test_a_lookalike_is_offered_a_pattern_that_works(read, caplog, feature, bar):
    content = table(feature, bar, "other")
    read(content)
    assert f"named like error bars: {bar!r}" in caplog.text
    pattern = shlex.split(re.search("--errors (.*)", caplog.text)[1].rstrip("."))[0]
    caplog.clear()
    assert read(content, errors=[pattern]).eps[0].tolist() == [2, 0]
    assert not caplog.text


def test_every_kind_of_lookalike_is_named_and_no_other_column(read, caplog):
    read(table("a", "a_err", "b", "e_b", "a_over_error", "terrain", "rain", "sigma", "e", "be"))
    assert re.findall("error bars: (.*?)\\. If", caplog.text) == ["'a_err'", "'e_b'"]


def test_drop_takes_a_bar_away(read, caplog):
    content = table("a", "a_err", "b", "b_err")
    assert read(content, errors=["*=*_err"], drop=["b_err"]).eps[0].tolist() == [2, 0]
    assert read(content, error_suffix=["_err"], drop=["*_err"]).eps[0].tolist() == [2, 4]
    assert "still used by --error-suffix" in caplog.text


@pytest.mark.parametrize("missing", ["error", "indicator"])
def test_an_empty_bar_in_a_later_file_is_blank_and_not_zero(fit, read_later, missing):
    content = table("a", "a_err", "b", "b_err")
    later = "a,a_err,b,b_err\n1,0.1,2,\n3,0.1,4,\n"
    with pytest.warns(rmm.RMWarning, match="no values in 'b_err', so its feature may have any"):
        kept = read_later(fit(content, errors=["*=*_err"], missing=missing), later)
    assert_array_equal(kept.eps, [[0.1, np.nan]] * 2)


GAPS = "n,x,x_err,kind\n0,0,1,0\n1,-999.0,2,1\n2,n.d.,9.999,0\n3,4,?,1\n"
MARKS = {"na_values": ["-999,n.d.", "x=0", "*_err=9.999"], "errors": ["*=*_err"]}


def test_marks_of_missing_values_apply_where_they_are_told_to(read, fit, read_later):
    data = read(GAPS, missing="range", **MARKS)
    assert_array_equal(data.X.T, [[0, 1, 2, 3], [np.nan, np.nan, np.nan, 4]])
    assert_array_equal(data.eps[:, 1], [1, 2, np.nan, np.nan])
    assert data.y.tolist() == [0, 1, 0, 1]
    model = fit(GAPS + "4,5,1,0\n", missing="indicator", **MARKS)
    later = read_later(model, "y,m\n0,0\n5,-999\n", features=["m,y"])
    assert_array_equal(later.X, [[0, np.nan], [np.nan, 5]])


def test_missing_cells_are_faults_unless_kept_and_text_always_is(read):
    with pytest.raises(ValueError, match=r"line 2, column 2 .* '0' stands for a missing value"):
        read(GAPS + "4,5,1,0\n", **MARKS)
    with pytest.raises(ValueError, match=r"line 4, column 2 .* 'n.d.' is not a finite number"):
        read(GAPS, missing="range")
    with pytest.raises(ValueError, match="line 4: every feature is missing"):
        read("kind,x,y\na,1,\nb,2,3\nSource: us,,\n", missing="range")
    with pytest.raises(ValueError, match=r"line 3, column 2 .* label is missing"):
        read("x,kind\n1,0\n2,-1\n3,1\n", na_values=["kind=-1"])


def test_marks_in_a_sparse_file(read):
    data = read("1 1:-9 2:3\n0 2:1\n", None, na_values=["-9"], missing="range")
    assert_array_equal(data.X.toarray(), [[np.nan, 3], [0, 1]])
    with pytest.raises(ValueError, match="is sparse"):
        read("1 1:1\n0 2:1\n", None, na_values=["0"])


@pytest.mark.parametrize("content", ["x,y,kind\n0,1,a\n1,1.5,b\n", "\n1 2:1\n0 1:1 2:1.5\n"])
def test_a_value_outside_the_clip_is_a_fault_of_its_line(read, content):
    with pytest.raises(ValueError, match=r"line 3, .* 2.*: 1.5 is outside 0 to 1"):
        read(content, "kind" if "kind" in content else None, clip=(0, 1))
