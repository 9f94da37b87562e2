"""One colour for each model, in every picture that the package draws.

The colours are Okabe and Ito's, which stay distinct under the common kinds of colour blindness.
Dashes and markers tell the models apart in grey print too.
"""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple


class Style(NamedTuple):
    color: str
    linestyle: str
    marker: str


RM = Style("#0072B2", "-", "o")
MAX_MARGIN = Style("#D55E00", "--", "s")
OTHERS = (Style("#009E73", "-.", "D"), Style("#CC79A7", ":", "v"), Style("#56B4E9", "-", "P"))

# Rows and reference lines take colours that no model has.
CLASSES = (Style("#4D4D4D", "", "o"), Style("#E69F00", "", "^"))
REFERENCE = Style("#808080", ":", "")

_BY_NAME = {"rm": RM, "max-margin": MAX_MARGIN, "svm": MAX_MARGIN, "svc": MAX_MARGIN}


def styles_of(names: Iterable[str]) -> list[Style]:
    """A style for each legend text.

    A text whose last word is "RM", or "max-margin" or another name of the plain SVM, gets that
    model's style. The rest take the styles that are left, in order.
    """
    known: list[Style | None] = []
    for name in names:
        style = _BY_NAME.get(name.lower().rpartition(" ")[2])
        known.append(None if style in known else style)
    spare = cycle(style for style in (RM, MAX_MARGIN, *OTHERS) if style not in known)
    return [style or next(spare) for style in known]
