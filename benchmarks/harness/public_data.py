"""Public data sets, read from the folder that ``--data`` names. The project ships none of them.

docs/benchmarks.md lists the files, with their credits. To add a set, write one function here.
"""

from __future__ import annotations

import csv
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

KEPLER_FEATURES = (
    "period time0bk impact duration depth prad teq insol model_snr steff slogg srad kepmag"
)
QUASAR_BANDS = "ugriz"
DISTANT_REDSHIFT = 1.5  # near the catalogue's median, so that the two classes are balanced


class MissingData(FileNotFoundError):
    """A data set is not at hand. A script may skip what needs it, and must then say so."""


@dataclass(frozen=True, eq=False)
class Data:
    """Rows in their own units, with NaN for a missing cell, and the labels as the file has them.

    ``below`` and ``above`` are the lengths of the error bars, (n, p), if the set has any.
    """

    X: Any
    y: np.ndarray
    below: np.ndarray | None = None
    above: np.ndarray | None = None

    @property
    def signs(self) -> np.ndarray:
        """The labels of two classes, as −1 and +1."""
        return np.where(self.y == np.unique(self.y)[-1], 1.0, -1.0)

    def standardized(self, columns: int | None = None) -> Data:
        """The complete rows, in standard units and with no bars. Keeps so many ``columns``."""
        complete = np.isfinite(self.X).all(axis=1)
        X = self.X[complete, :columns]
        spread = X.std(axis=0)
        return Data((X - X.mean(axis=0)) / np.where(spread > 0, spread, 1.0), self.y[complete])


def find(folder: Path | None, name: str) -> Path:
    if folder is None:
        raise MissingData(f"{name} is needed: name its folder with --data")
    if not (folder / name).is_file():
        raise MissingData(f"{name} is not in {folder}")
    return folder / name


def mnist(folder: Path | None, digits: Sequence[int] = range(10), part: str = "train") -> Data:
    """The images of these digits, in the file's order, with pixels from 0 to 1."""
    with np.load(find(folder, "mnist.npz")) as arrays:
        X, y = arrays[f"X_{part}"], arrays[f"y_{part}"]
    rows = np.isin(y, digits)
    return Data(X[rows] / 255, y[rows].astype(int))


def kepler(folder: Path | None) -> Data:
    """Three classes of Kepler objects, with asymmetric bars. A column with no bar is exact."""
    table = pd.read_csv(find(folder, "kepler_koi.csv"))
    names = [f"koi_{name}" for name in KEPLER_FEATURES.split()]
    table = table.dropna(subset=names, how="all")  # the file ends in rows that are not objects

    def bars(suffix: str) -> np.ndarray:
        return np.abs(_floats(table.reindex(columns=[n + suffix for n in names], fill_value=0)))

    y = table["koi_disposition"].to_numpy(str)
    return Data(_floats(table[names]), y, bars("_err2"), bars("_err1"))


def quasars(folder: Path | None) -> Data:
    """The SDSS quasars that have all five magnitudes. The label says whether one is distant."""
    table = pd.read_csv(find(folder, "sdss_quasars.tab.gz"), sep=r"\s+")
    names = [f"{band}_mag" for band in QUASAR_BANDS]
    table = table[(table[names] > 0).all(axis=1)]
    bars = _floats(table[[f"sig_{name}" for name in names]])
    return Data(_floats(table[names]), table["z"].to_numpy() > DISTANT_REDSHIFT, bars, bars)


def skyserver(folder: Path | None) -> Data:
    """The SDSS objects that have all five magnitudes. The label says whether one is a galaxy."""
    table = pd.read_csv(find(folder, "sdss_skyserver.csv")).dropna(subset=[*QUASAR_BANDS])
    return Data(_floats(table[[*QUASAR_BANDS]]), table["class"].to_numpy(str) == "GALAXY")


def sms(folder: Path | None, *, counts: bool = False) -> Data:
    """Text messages, ham or spam, as sparse TF-IDF rows of unit length, or as counts of words."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    words = CountVectorizer() if counts else TfidfVectorizer()
    table = pd.read_csv(find(folder, "sms.tsv"), sep="\t", header=None, quoting=csv.QUOTE_NONE)
    return Data(words.fit_transform(table[1]), table[0].to_numpy(str))


def cod_rna(folder: Path | None, part: str = "train") -> Data:
    """Eight features of pairs of RNA sequences, scaled to [0, 1] on the training rows."""
    from sklearn.datasets import load_svmlight_file

    with zipfile.ZipFile(find(folder, "cod-rna.zip")) as archive:
        seen, y = load_svmlight_file(archive.open("cod-rna.txt"))
        X, y = (seen, y) if part == "train" else load_svmlight_file(archive.open("cod-rna.t"))
    X, seen = X.toarray(), seen.toarray()
    return Data((X - seen.min(axis=0)) / np.ptp(seen, axis=0), y)


def golub(folder: Path | None) -> Data:
    """The expression of 7,129 genes in 72 patients, with two kinds of leukaemia."""
    return _split(pd.read_csv(find(folder, "golub.csv")), "label")


def sonar(folder: Path | None) -> Data:
    table = pd.read_csv(find(folder, "sonar.csv"), header=None)
    return _split(table, table.columns[-1])


def diabetes(folder: Path | None) -> Data:
    """The Pima data as published: a zero in the second to sixth columns means missing."""
    return _split(pd.read_csv(find(folder, "diabetes.csv")), "Outcome")


def horse_colic(folder: Path | None) -> Data:
    """All 300 horses. The label says whether the lesion was surgical."""
    table = pd.read_csv(find(folder, "horse-colic.csv"), header=None, na_values="?")
    return _split(table[[0, 1, *range(3, 22), 23]], 23)


def original_breast_cancer(folder: Path | None) -> Data:
    """Wolberg's 699 samples: an ID, then nine scores."""
    table = pd.read_csv(find(folder, "breast-cancer-wisconsin.data"), header=None, na_values="?")
    return _split(table, table.columns[-1])


def breast_cancer() -> Data:
    """The 569 × 30 diagnostic set. It comes with scikit-learn, and needs no folder."""
    from sklearn.datasets import load_breast_cancer

    return Data(*load_breast_cancer(return_X_y=True))


def digits(classes: Sequence[int] = range(10)) -> Data:
    """The 8 × 8 digits, with pixels from 0 to 1. They come with scikit-learn too."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    rows = np.isin(y, classes)
    return Data(X[rows] / 16, y[rows])


def _floats(table: pd.DataFrame) -> np.ndarray:
    return np.ascontiguousarray(table, dtype=np.float64)


def _split(table: pd.DataFrame, label: Any) -> Data:
    features = table.drop(columns=label)
    return Data(_floats(features), np.array(list(table[label])))
