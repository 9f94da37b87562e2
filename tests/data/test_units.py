"""Units from each library that has them, and tables from Arrow and FITS."""

import astropy.units as u
import numpy as np
import pint
import pyarrow as pa
import pytest
import unyt
import xarray as xr
from astropy.io import fits
from astropy.table import Column, MaskedColumn, Table
from numpy.testing import assert_allclose, assert_array_equal

import rmm
from rmm._data.numbers import as_labelled

X, Y = np.array([[2.0], [-2.0]]), [1, -1]  # with bars of 1, w is 1
QUANTITIES = [pint.UnitRegistry().Quantity, unyt.unyt_array]


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_pint_and_unyt_are_converted(quantity, tmp_path):
    km = quantity(X, "km")
    for bars in (quantity([1e3, 1e3], "m"), quantity([1e3], "m")[0]):
        for eps in (bars, rmm.sets.Box(bars)):
            assert_allclose(rmm.solve_rm(km, Y, eps).w, 1, rtol=1e-6)
    model = rmm.RMClassifier(C=100).fit(km, Y, eps=bars)
    for rows in (quantity(1000 * X, "m"), [km[0], km[1].to("m")]):
        assert_allclose(model.decision_function(rows), X.ravel(), rtol=1e-6)
    for unit in ("s", "degC"):
        with pytest.raises(ValueError, match="cannot be rescaled"):
            rmm.solve_rm(quantity(X, "K"), Y, quantity([1.0, 1.0], unit))


@pytest.mark.parametrize(
    "bars", [Column([1e3, 1e3], unit="m"), xr.DataArray([1e3, 1e3], attrs={"units": "m"})]
)
def test_a_unit_that_may_be_stale_is_converted_with_a_warning(bars):
    for eps in (bars, rmm.sets.Box(bars)):
        with pytest.warns(rmm.RMWarning, match="arithmetic does not update"):
            assert_allclose(rmm.solve_rm(X * u.km, Y, eps).w, 1, rtol=1e-6)


@pytest.mark.filterwarnings("error")
def test_other_conversions_are_silent():
    bars = Column([1e3, 1e3], unit="m")
    for eps in (Table([bars]), bars.quantity, Column([1.0, 1.0], unit="km")):
        assert_allclose(rmm.solve_rm(X * u.km, Y, eps).w, 1, rtol=1e-6)


def test_fits_data_keep_their_units_and_masks():
    table = Table({"v": [[1.0, 2.0]] * 2 * u.m, "n": MaskedColumn([1, 2], mask=[0, 1], unit="s")})
    part = fits.table_to_hdu(table)
    for data in (part, part.data):
        assert as_labelled(data).units == (u.m, u.m, u.s)
        assert_array_equal(as_labelled(data).values, [[1, 2, 1], [1, 2, np.nan]])
    with pytest.raises(ValueError, match=r"y .*(missing|masked)"):
        rmm.solve_rm(X, fits.table_to_hdu(table[["n"]]).data, 0)
    text = fits.TableHDU.from_columns([fits.Column("x", "I4", array=[3, 0], ascii=True)])
    assert_array_equal(as_labelled(text.data).values, [[3], [0]])


@pytest.mark.parametrize("make", [pa.record_batch, pa.table])
def test_arrow(make):
    model = rmm.RMClassifier().fit(make({"a": X.ravel(), "b": [1, 1]}), Y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    for gap in ([1, None], [True, None]):
        with pytest.raises(ValueError, match="NaN"):
            model.predict(make({"a": X.ravel(), "b": gap}))
