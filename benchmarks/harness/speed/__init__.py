"""The subcommands of ``speed.py``, a module each, with their problems and rivals."""
