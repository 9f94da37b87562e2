"""The subcommands of ``accuracy.py``, a module each, with their data splits and attack."""
