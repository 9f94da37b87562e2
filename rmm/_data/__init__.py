"""Other libraries' tables and arrays, as ``TypedTable`` and ``LabelledArray``, and their checks."""
