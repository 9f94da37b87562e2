"""One colour for each model, in every picture that the package draws.

The colours are Okabe and Ito's, which stay distinct under the common kinds of colour blindness.
Dashes and markers tell the models apart in grey print too.
"""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple


class Style(NamedTuple):
    color: str
    linestyle: str
    marker: str


RM = Style("#0072B2", "-", "o")
MAX_MARGIN = Style("#D55E00", "--", "s")
OTHERS = (Style("#009E73", "-.", "D"), Style("#CC79A7", ":", "v"), Style("#56B4E9", "-", "P"))

# Rows and reference lines take colours that no model has.
CLASSES = (Style("#4D4D4D", "", "o"), Style("#E69F00", "", "^"))
REFERENCE = Style("#666666", ":", "")
SHADE = "#F0F0F0"

_BY_NAME = {"rm": RM} | dict.fromkeys(("max-margin", "svm", "svc", "linearsvc"), MAX_MARGIN)


def styles_of(names: Iterable[str], drawn: Iterable[Any] = ()) -> list[Style]:
    """A style for each legend text, avoiding the colours of the ``drawn`` lines while others last.

    A text whose last word is "RM", or "max-margin" or another name of the plain SVM, gets that
    model's style. The rest take the styles that are left, in order. Max-margin's comes last, so
    that its colour means max-margin in all but crowded pictures.
    """
    every, taken = (RM, *OTHERS, MAX_MARGIN), {str(line.get_color()) for line in drawn}
    free = [style for style in every if style.color not in taken]
    known: list[Style | None] = []
    for name in names:
        style = _BY_NAME.get(name.lower().rpartition(" ")[2])
        known.append(style if style in free and style not in known else None)
    spare = cycle([style for style in free if style not in known] or every)
    return [style or next(spare) for style in known]
