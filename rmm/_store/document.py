"""The file as a whole: its text, its version, its checksum, and the kind of model in it."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec

from .._files.text import check_size
from .._files.writing import write_atomically
from .._model.solution import Solution
from .._version import __version__
from .migrations import MIGRATIONS
from .schema import ClassifierFile, ModelFile, SearchFile, SolutionFile, require
from .solution import read_solution, solution_file
from .values import decode, encode

if TYPE_CHECKING:
    from .._estimator import RMClassifier, RMClassifierCV

FORMAT, VERSION = "rmm-model", 4


def save_model(
    model: RMClassifier | RMClassifierCV | Solution, path: str | os.PathLike[str]
) -> None:
    """Write a fitted model as JSON, which this release and every later one can load.

    The file is replaced in one step, so a failed save leaves the old one as it was. It is
    written in the newest format, which earlier releases cannot load.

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
        file: ModelFile = solution_file(model)
    else:
        from .estimator import estimator_file  # a Solution needs no scikit-learn

        file = estimator_file(model)
    try:
        encode(file.classes)
    except TypeError as error:
        raise TypeError(f"The labels cannot be saved: {error}. Fit with strings.") from None
    head = {"format": FORMAT, "format_version": VERSION, "written_by": f"rmm {__version__}"}
    content = head | {"kind": type(model).__name__} | encode(file)
    text = _layout(content | {"sha256": _checksum(content)})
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
    content = _parse(Path(name).read_bytes(), name)
    try:
        file = _typed(content)
        if isinstance(file, SolutionFile):
            return read_solution(file)
        from .estimator import read_estimator

        return read_estimator(file)
    except KeyError as error:
        raise _damaged(name, f"the field {error.args[0]} is missing") from None
    except (
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
        OverflowError,
        RecursionError,
    ) as error:
        # The migrations and the constructors meet whatever a damaged file holds.
        raise _damaged(name, str(error).removesuffix(".")) from None


def _damaged(name: str, fault: str) -> ValueError:
    return ValueError(f"{name} is damaged: {fault}. Restore it, or fit again.")


def _parse(data: bytes, name: str) -> dict[str, Any]:
    """The JSON of a model file, in a format that this release knows."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not JSON")

    try:
        content = json.loads(data, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        if not data.strip():
            raise _damaged(name, "it is empty") from None
        if FORMAT.encode() in data[:200]:
            raise _damaged(name, f"it is cut short or is not JSON ({error})") from None
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        kind = "a pickle, which could run code, and " if data.startswith(b"\x80") else ""
        raise ValueError(
            f"{name} is {kind}not a model file. Pass the JSON file that `rmm fit` or "
            "rmm.save_model wrote."
        )
    version = content.get("format_version")
    if type(version) is not int or version < 1:
        raise _damaged(name, "the field format_version must be a whole number, 1 or more")
    if version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, but rmm {__version__} reads up to version "
            f"{VERSION}. Upgrade to the release that wrote it, {content.get('written_by')!r}."
        )
    return content


def _typed(content: dict[str, Any]) -> Any:
    """The file in today's schema, once it has passed its own format's checks."""
    version = content["format_version"]
    if version >= 4:  # the migrations check the older checksums
        require(content.pop("sha256") == _checksum(content), "sha256", "the file's checksum")
    for older in range(version, VERSION):
        content = MIGRATIONS[older](content)
    for key in ("format", "format_version", "written_by"):
        content.pop(key, None)
    return msgspec.convert(decode(content), SolutionFile | ClassifierFile | SearchFile)


def _checksum(content: dict[str, Any]) -> str:
    """Of one spelling of the JSON, so that white space, the keys' order and 1.0 for 1 are free."""

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    plain = json.loads(json.dumps(content), parse_float=number)
    text = json.dumps(plain, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def _layout(content: Any, indent: str = "") -> str:
    """A line for each field, with lists kept whole: readable, and small for wide models."""
    if not isinstance(content, dict) or not content or len(indent) > 2:
        return json.dumps(content, allow_nan=False)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in content.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
