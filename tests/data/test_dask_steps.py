"""Ordinary pipelines work on Dask, and any other gives the right rows or says to persist."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from support import sweep

import rmm

N, FEATURES = 200, ["a", "b"]
RNG = np.random.default_rng(0)
SIGNS = RNG.choice([-1, 1], N)
TABLE = pd.DataFrame(
    {
        "a": SIGNS * RNG.uniform(5, 6, N),
        "b": RNG.uniform(1, 2, N),
        "y": SIGNS,
        "key": np.arange(N),
        "group": np.arange(N) % 7,
        "word": ["u", "v"] * (N // 2),
    }
)
MODEL = rmm.RMClassifier().fit(TABLE[FEATURES].to_numpy(), SIGNS)
pytestmark = pytest.mark.filterwarnings("ignore:X has feature names")

ORDINARY = {
    "plain": lambda f: f,
    "filter": lambda f: f[(f.b > 1.2) & ~f.group.isin([1]) | f.b.isna()].query("b < 1.9"),
    "arithmetic": lambda f: f.assign(a=2 * f.a - f.b.abs() ** 0.5, b=np.log(f.b).round(2).div(2)),
    "standardized": lambda f: f.assign(b=(f.b - f.b.mean()) / f.b.std() + f.b.max() - f.b.min()),
    "types": lambda f: f.astype({"a": "f4", "word": "category"}).assign(b=dd.to_numeric(f.b)),
    "gaps": lambda f: f.dropna().fillna({"b": 0}).replace(9, 8).assign(b=f.b.where(f.b > 1, 1)),
    "median": lambda f: f.assign(b=f.b.fillna(f.b.quantile(0.5)).clip(0, 3).mask(f.b > 3, 1)),
    "names": lambda f: f.drop(columns="b").rename(columns={"group": "b"}).reset_index().copy(),
    "text": lambda f: f[f.word.str.upper() == "U"].assign(
        y=lambda g: g.y.map(int, meta=("y", int))
    ),
    "dummies": lambda f: dd.get_dummies(f.categorize(["word"])).select_dtypes("number"),
    "window": lambda f: f.assign(b=f.b.shift(1).fillna(1) + f[FEATURES].sum(axis=1) * 0),
    "fewer": lambda f: f.repartition(npartitions=2),
    "more": lambda f: f.repartition(npartitions=9),
    "size": lambda f: f.repartition(partition_size="1kB"),
    "concat": lambda f: dd.concat([f, f[f.b > 1.5]]),
    "beside": lambda f: dd.concat([f[["a", "y"]], f[["b"]]], axis=1, ignore_unknown_divisions=True),
    "part": lambda f: f.partitions[1:].loc[f.partitions[1:].b.between(1, 1.9)],
    "running": lambda f: f.assign(b=f.b.cumsum() / N),
    "persisted": lambda f: f.drop_duplicates().sort_values("group").persist(),
}
REORDERING = {
    "drop_duplicates": lambda f: f.drop_duplicates(),
    "subset": lambda f: f.drop_duplicates(subset=["key"], split_out=3),
    "sort": lambda f: f.sort_values("group", shuffle_method="tasks"),
    "set_index": lambda f: f.set_index("group", shuffle_method="tasks"),
    "shuffle": lambda f: f.shuffle("group", shuffle_method="tasks"),
    "merge": lambda f: f.merge(f[["key"]], on="key", shuffle_method="tasks"),
    "broadcast": lambda f: f.merge(TABLE[["key"]][::-1], on="key", how="right").dropna(),
    "groupby": lambda f: f.drop(columns="word").groupby("key").max(split_out=3),
    "sample": lambda f: f.sample(frac=1),
    "own": lambda f: f.map_partitions(lambda part: part.sample(frac=1)),
}
WAYS = {
    "frames": lambda f: (f[FEATURES], f["y"]),
    "arrays": lambda f: (f[FEATURES].values, f["y"].values),
    "held": lambda f: (f[FEATURES].to_dask_array(), f["y"].compute().to_numpy()),
}


@pytest.fixture(scope="module", params=sweep(["parquet", "pandas", "csv"], quick=1))
def frame(request, tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("parts"), dd.from_pandas(TABLE, npartitions=4)
    if request.param == "parquet":
        frame.to_parquet(folder)
        return dd.read_parquet(folder)
    if request.param == "csv":
        return dd.read_csv(frame.to_csv(folder / "*.csv", index=False))
    return frame


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_pipelines_work(frame, name):
    for way in WAYS.values():
        assert MODEL.score(*way(ORDINARY[name](frame))) == 1


@pytest.mark.parametrize("name", REORDERING)
def test_other_steps_are_right_or_refused(frame, name):
    table = REORDERING[name](frame)
    assert MODEL.score(*WAYS["frames"](table)) == 1
    for way in ("arrays", "held"):
        try:
            assert MODEL.score(*WAYS[way](table)) == 1
        except ValueError as error:
            assert "persist()" in str(error)


def test_the_refusal_names_the_step():
    table = dd.from_pandas(TABLE, npartitions=4).sample(frac=1)
    with pytest.raises(ValueError, match=r"order of rows \(sample\).*persist"):
        rmm.RMClassifier().fit(*WAYS["arrays"](table))


def test_frames_from_arrays_and_loaders(tmp_path):
    numbers = TABLE[[*FEATURES, "y"]]
    da.from_array(numbers.to_numpy(), chunks=(50, 3)).to_zarr(tmp_path / "store")
    for frame in (
        dd.from_dask_array(da.from_zarr(tmp_path / "store") * 1, columns=numbers.columns),
        dd.from_array(numbers.to_numpy(), chunksize=50, columns=list(numbers.columns)),
        dd.from_map(lambda start: numbers[start : start + 50], range(0, N, 50)),
        dd.from_delayed(dd.from_pandas(numbers, npartitions=4).to_delayed()),
    ):
        for way in WAYS.values():
            assert MODEL.score(*way(frame)) == 1


def test_dropping_the_label_is_no_shuffle():
    table = pd.DataFrame({"x": [2.0, -1.0, 1.0, -2.0], "z": 1.0, "label": [1, -1, 1, -1]})
    frame = dd.from_pandas(table, npartitions=2)
    X, y = frame.drop(columns="label"), frame["label"]
    assert rmm.solve_rm(X, y, 0.1).status == "optimal"
    assert rmm.solve_rm(X.to_dask_array(True), y.to_dask_array(True), 0.1).status == "optimal"
