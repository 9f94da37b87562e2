"""LIBSVM (SVMlight) files: a label, then index:value pairs."""

import io
import re
from itertools import islice
from typing import Any

from ..._data.cells import clean
from ..._data.typed import Fault, MatrixTable
from ..._support.types import Matrix
from ..options import Dialect, Expected

MAX_FEATURES = 10_000_000
_LOOKS_RIGHT = re.compile(
    r"\s*(([^\s,;:]+|\d+(,\d+)+)\s+)?(qid:\d+\s+)?\d+:[^\s,;:]+(\s+\d+:\S+)*\s*"
)
_SEVERAL_PARTS = re.compile(r"[\s,;:|]")
_LONG_INDEX = re.compile(rf"(?<!\S)\+?0*(\d{{{len(str(MAX_FEATURES))},}}):")


def looks_like_libsvm(lines: list[str]) -> bool:
    content = (line.partition("#")[0].strip() for line in lines)
    start = list(islice(filter(_SEVERAL_PARTS.search, content), 20))  # a bare label shows nothing
    return 2 * sum(bool(_LOOKS_RIGHT.fullmatch(line)) for line in start) > len(start)


class LibsvmTable(MatrixTable):
    def __init__(self, lines: list[str], name: str, dialect: Dialect, expected: Expected) -> None:
        first_index = expected.first_index if dialect.first_index is None else dialect.first_index
        width = expected.width
        numbers, self._classes, pairs = [], [], []
        for number, line in enumerate(lines, 1):
            if content := line.partition("#")[0].replace("\u2212", "-").strip():
                label = content.split(None, 1)[0]
                label = "" if ":" in label else label
                if "," in label:
                    raise ValueError(
                        f"{name}, line {number}: {label[:40]!r} is several labels, so this is a "
                        "multilabel file. Give each row one label, and fit a model for each."
                    )
                _check_indices(content, f"{name}, line {number}")
                numbers.append(number)
                self._classes.append(clean(label))
                pairs.append(content[len(label) :])
        if not pairs:
            raise ValueError(f"{name} has comments, but no rows.")
        X, faults = _parse(pairs)
        has_zero = X.nnz > 0 and X.indices.min() == 0
        if first_index is None and not has_zero and X.nnz and X.shape[1] <= width:
            raise ValueError(
                f"{name} has neither index 0 nor index {width}, so it could count the model's "
                "features from 0 or from 1. Pass --first-index 1, as LIBSVM writes files, or "
                "--first-index 0, as scikit-learn does."
            )
        self.first_index = int(not has_zero) if first_index is None else first_index
        if has_zero and self.first_index:
            raise ValueError(
                f"{name}, line {numbers[X[:, [0]].tocoo().row[0]]}: there is an index 0, but "
                "indices were to count from 1. If this file alone counts from 0, pass "
                "--first-index 0; if a model's training file did too, fit again with that flag."
            )
        # A sparse file does not show how wide it is.
        X.resize(X.shape[0], max(X.shape[1], max(width, 1) + self.first_index))
        super().__init__(name, None, X[:, self.first_index :], numbers)
        self.faults = {row: Fault(None, reason) for row, reason in faults.items()}

    def own_labels(self, key: str | None) -> Any:
        if key not in (None, "1", "first"):
            raise ValueError(f"{self.name} is a LIBSVM file: its labels come first. Omit --label.")
        return self._classes

    def title(self, column: int) -> str:
        return f"index {column + (self.first_index or 0)}"


def _check_indices(content: str, where: str) -> None:
    for index in _LONG_INDEX.findall(content):
        if float(index) > MAX_FEATURES:
            raise ValueError(
                f"{where}: the index {index[:30]} is past the limit of {MAX_FEATURES:,} features. "
                "Number the features that occur from 1 upward."
            )


def _load(pairs: list[str]) -> Matrix:
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    text = "".join(f"0 {line}\n" for line in pairs)
    return csr_array(load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0])


def _parse(pairs: list[str]) -> tuple[Matrix, dict[int, str]]:
    try:
        return _load(pairs), {}
    except (ValueError, OverflowError):  # scikit-learn does not say on which line
        faults = {row: fault for row, line in enumerate(pairs) if (fault := _fault(line))}
        return _load(["" if row in faults else line for row, line in enumerate(pairs)]), faults


def _fault(line: str) -> str | None:
    last = -1
    for at, pair in enumerate(line.encode().split()):
        index, _, value = pair.partition(b":")
        try:
            float(value)
            if at == 0 and index == b"qid":
                continue
            if not 0 <= int(index) <= MAX_FEATURES:
                raise ValueError
        except ValueError:
            return f"{pair.decode()[:40]!r} is not an index:number pair"
        if int(index) <= last:
            return f"index {int(index)} follows index {last}, but they must rise"
        last = int(index)
    return None
