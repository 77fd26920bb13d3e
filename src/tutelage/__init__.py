"""Label thousands of texts by answering a few hundred questions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tutelage.errors import InputError

if TYPE_CHECKING:
    from tutelage.data.formats import File
    from tutelage.learner import ActiveLearner
    from tutelage.models.model import load
    from tutelage.project import Project
    from tutelage.project.discovering import discover
    from tutelage.project.findings_of_source import findings
    from tutelage.quality.evaluation.evaluate import evaluate
    from tutelage.research.search.tune import tune
    from tutelage.research.simulation.simulate import simulate

__all__ = [
    "ActiveLearner",
    "File",
    "InputError",
    "Project",
    "discover",
    "evaluate",
    "findings",
    "load",
    "simulate",
    "tune",
]

# Imported on first use, so that `import tutelage` and `tutelage --help` stay instant.
_HOMES = {
    "ActiveLearner": "tutelage.learner",
    "File": "tutelage.data.formats",
    "Project": "tutelage.project",
    "discover": "tutelage.project.discovering",
    "evaluate": "tutelage.quality.evaluation.evaluate",
    "findings": "tutelage.project.findings_of_source",
    "load": "tutelage.models.model",
    "simulate": "tutelage.research.simulation.simulate",
    "tune": "tutelage.research.search.tune",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in ("models", "strategies"):
        return import_module(f"tutelage.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("tutelage")
    raise AttributeError(f"module 'tutelage' has no attribute {name!r}")
