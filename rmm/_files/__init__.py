"""Readers and writers for the files that users have. A reader gives a typed table, and no more.

A file that cannot be read without guessing raises ``ValueError``. Whatever is skipped or assumed
is logged as a warning on the ``rmm`` logger, which reaches stderr unless told otherwise.
"""
