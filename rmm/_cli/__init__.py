"""The ``rmm`` command. Each subcommand's module is imported only when it runs."""

from .entry import main

__all__ = ["main"]
