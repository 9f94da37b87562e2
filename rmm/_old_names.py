"""Earlier releases pickled objects under private names since changed. Lead those to today's."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# Each old module, and the module that now exports whatever was pickled from it.
_MOVED = {
    "rmm._conic": "rmm",
    "rmm._conic.backends": "rmm._solvers.conic.backends",
    "rmm._conic.builder": "rmm",
    "rmm._data.recipe": "rmm._table.recipes",
    "rmm._data.table": "rmm._data.labelled",
    "rmm._decisions.explanation": "rmm",
    "rmm._decisions.report": "rmm",
    "rmm._decisions.rows": "rmm",
    "rmm._decisions.threshold": "rmm",
    "rmm._errors": "rmm",
    "rmm._estimator.contests": "rmm._estimator.multiclass",
    "rmm._existence": "rmm",
    "rmm._files.recipe": "rmm._table.recipes",
    "rmm._fitted": "rmm._certify.fitted",
    "rmm._io.model_file.document": "rmm",
    "rmm._io.tables.recipe": "rmm._table.recipes",
    "rmm._maps.linear": "rmm._maps",
    "rmm._maps.log": "rmm._maps",
    "rmm._maps.ramps": "rmm._maps",
    "rmm._maps.rule_search.search": "rmm._maps.rule_search.trainer",
    "rmm._model_file": "rmm",
    "rmm._model_file.document": "rmm",
    "rmm._robustness.attacks": "rmm",
    "rmm._robustness.certify": "rmm",
    "rmm._robustness.terms": "rmm",
    "rmm._solution": "rmm._model.solution",
    "rmm._solve": "rmm",
    "rmm._verify": "rmm",
}
_RENAMED = {
    "Contest": "Task",
    "EachAgainstEach": "OneVsOneReduction",
    "EachAgainstTheRest": "OneVsRestReduction",
    "Found": "VotingRules",
    "LinearStage": "LinearTransform",
    "LogStage": "LogTransform",
    "RampStage": "RampBasis",
    "Single": "BinaryReduction",
    "Table": "LabelledArray",
}


class _Forward(ModuleType):
    """Imports nothing until a pickle asks for a name."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__]), _RENAMED.get(name, name))


def register() -> None:
    sys.modules.update({name: _Forward(name) for name in _MOVED})
