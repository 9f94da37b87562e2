"""Release 0.1 pickled its objects under private module names. Lead those to today's."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# Each old module, and the module that now exports whatever was pickled from it.
_MOVED = {
    "rmm._conic": "rmm",
    "rmm._conic.backends": "rmm._solvers.conic.backends",
    "rmm._conic.builder": "rmm",
    "rmm._errors": "rmm",
    "rmm._existence": "rmm",
    "rmm._files": "rmm",
    "rmm._files.recipe": "rmm._io.tables.recipe",
    "rmm._model_file": "rmm",
    "rmm._model_file.document": "rmm",
    "rmm._solution": "rmm._model.solution",
    "rmm._solve": "rmm",
    "rmm._verify": "rmm",
}


class _Forward(ModuleType):
    """Imports nothing until a pickle asks for a name."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__]), name)


def register() -> None:
    sys.modules.update({name: _Forward(name) for name in _MOVED})
