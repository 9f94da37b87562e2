"""Models as JSON files. docs/reference/model-files.md defines the format."""

from .document import load_model, save_model

__all__ = ["load_model", "save_model"]
