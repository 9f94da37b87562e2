"""Models as JSON files. docs/reference/model-files.md defines the format."""

from .columns import attach_recipe, recipe_of
from .document import load_model, save_model

__all__ = ["attach_recipe", "load_model", "recipe_of", "save_model"]
