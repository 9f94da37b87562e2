"""The file as a whole: its version, its text, and which kind of model it holds."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from .._files.text import check_size
from .._files.writing import write_atomically
from .._model.solution import Solution
from .._version import __version__
from .agreement import check_version
from .fields import DamageError, Fields
from .solution import read_solution, solution_fields

if TYPE_CHECKING:
    from .._estimator import RMClassifier, RMClassifierCV

FORMAT, VERSION = "rmm-model", 3


def save_model(
    model: RMClassifier | RMClassifierCV | Solution, path: str | os.PathLike[str]
) -> None:
    """Write a fitted model as JSON, which this release and every later one can load.

    The file is replaced in one step, so a failed save leaves the old one as it was. A model is
    written in the oldest format that holds it, so that earlier releases can load it too.

    Parameters
    ----------
    model : RMClassifier, RMClassifierCV or Solution
        Its weights, classes, feature names, settings and certificate are saved exactly. An eps
        that was passed to ``fit`` or ``solve_rm`` is data, like X, and is not saved.
    path : str or path-like
        The file to write.

    Examples
    --------
    >>> import pathlib, tempfile, rmm
    >>> model = rmm.RMClassifier(eps=0.5).fit([[0.0], [4.0]], ["low", "high"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rmm.save_model(model, pathlib.Path(folder, "model.json"))
    ...     rmm.load_model(pathlib.Path(folder, "model.json")).predict([[3.0]]).tolist()
    ['high']
    """
    if isinstance(model, Solution):
        fields, version = solution_fields(model)
    else:
        from .estimator import KINDS, estimator_fields  # a Solution needs no scikit-learn

        if type(model) not in KINDS.values():
            hint = " Pass its best_estimator_." if hasattr(model, "best_estimator_") else ""
            raise TypeError(
                "save_model(model, path) takes an RMClassifier, an RMClassifierCV or a Solution, "
                f"not a {type(model).__name__}.{hint}"
            )
        fields, version = estimator_fields(model)
    head = {"format": FORMAT, "format_version": version, "written_by": f"rmm {__version__}"}
    text = _layout(head | {"kind": type(model).__name__} | fields)
    write_atomically(path, f"{text}\n".encode("ascii"))


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``save_model`` or ``rmm fit`` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    RMClassifier, RMClassifierCV or Solution
        Whichever was saved.

    Raises
    ------
    ValueError
        If the file is not a model file, is damaged, or needs a newer release.

    Examples
    --------
    >>> import pathlib, tempfile, rmm
    >>> X, y, eps = [[1, 0], [0, -1]], [1, -1], [0.2, 0]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rmm.save_model(rmm.solve_rm(X, y, eps), pathlib.Path(folder, "solution.json"))
    ...     solution = rmm.load_model(pathlib.Path(folder, "solution.json"))
    >>> rmm.verify(solution, X, y, eps).status
    'optimal'
    """
    name = os.fspath(path)
    check_size(Path(name).stat().st_size, name)
    try:
        fields = _parse(Path(name).read_bytes(), name)
        kind = fields.value("kind", str)
        if kind == "Solution":
            return read_solution(fields)
        from .estimator import KINDS, read_estimator

        fields.require(kind in KINDS, "kind", "RMClassifier, RMClassifierCV or Solution")
        return read_estimator(fields, kind)
    except DamageError as error:
        raise ValueError(f"{name} is damaged: {error}. Restore it, or fit again.") from None


def _parse(data: bytes, name: str) -> Fields:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not JSON")

    try:
        content = json.loads(data, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        if not data.strip():
            raise DamageError("it is empty") from None
        if FORMAT.encode() in data[:200]:
            raise DamageError(f"it is cut short or is not JSON ({error})") from None
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        kind = "a pickle, which could run code, and " if data.startswith(b"\x80") else ""
        raise ValueError(
            f"{name} is {kind}not a model file. Pass the JSON file that `rmm fit` or "
            "rmm.save_model wrote."
        )
    fields = Fields(content)
    version = fields.value("format_version", int)
    fields.require(version >= 1, "format_version", "1 or more")
    if version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, but rmm {__version__} reads up to version "
            f"{VERSION}. Upgrade to the release that wrote it, {content.get('written_by')!r}."
        )
    check_version(fields)
    return fields


def _layout(content: Any, indent: str = "") -> str:
    """A line for each field, with lists kept whole: readable, and small for wide models."""
    if not isinstance(content, dict) or not content or len(indent) > 2:
        return json.dumps(content, allow_nan=False)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in content.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
