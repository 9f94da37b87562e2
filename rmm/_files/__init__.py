"""Readers for the files that users have: text tables, workbooks, catalogues, LIBSVM and NPZ.

A file that cannot be read without guessing raises ``ValueError``. Whatever is skipped or assumed
is logged as a warning on the ``rmm`` logger, which reaches stderr unless told otherwise.
"""

from .._data.recipe import Recipe
from .dataset import FileData, read_dataset, read_for_model
from .options import ColumnChoices, Dialect

__all__ = ["ColumnChoices", "Dialect", "FileData", "Recipe", "read_dataset", "read_for_model"]
