"""Choose one of a file's sheets or tables."""

from collections.abc import Collection, Sequence

from ..._data.cells import loose
from ..._support.text import listed
from ..options import Expected
from ..text import log


def choose_table(
    name: str,
    tables: Sequence[tuple[str, Collection[str] | None]],
    wanted: str | None,
    expected: Expected,
) -> int:
    """An index into ``tables``: titles, each with its column names, or None if it is only notes."""
    if not tables:
        raise ValueError(f"{name} holds no table" + (f" for --table {wanted}." if wanted else "."))
    titles = [title for title, _ in tables]
    choices = listed([f"{at} ({title!r})" for at, title in enumerate(titles, 1)], 20)
    if wanted is not None:
        found = [at for at, title in enumerate(titles) if loose(title) == loose(wanted)]
        found = found or [at for at in range(len(titles)) if wanted.lstrip("@") == str(at + 1)]
        if len(found) != 1:
            raise ValueError(f"--table {wanted} is not one table of {name}. It has {choices}.")
        return found[0]
    if len(tables) == 1:
        return 0
    words = expected.words
    filled = {at: names for at, (_, names) in enumerate(tables) if names is not None}
    found = [at for at, names in filled.items() if words & {*map(loose, names)}] or list(filled)
    if len(found) != 1:
        raise ValueError(f"{name} has several tables: {choices}. Choose one, as in --table 1.")
    log.warning(f"{name}: read {titles[found[0]]!r}. For another of {choices}, pass --table.")
    return found[0]
