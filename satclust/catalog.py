"""The built-in types by name, for saved files, the command line and the estimator.

The package's exports are the only list, so a type that is exported is known everywhere.
"""

import inspect
import re
from typing import Any

import satclust
from satclust.errors import InputError

_EXPORTS: list[str] = vars(satclust)["__all__"]
_SENSES = ("Minimize", "Maximize")


def objective_names(sense: str = "") -> dict[str, str]:
    """Each objective's class name by its short name, such as "diameter-sum". It imports none."""
    # With no sense given, a name that has both means the one that is minimised.
    names = sorted(x for x in _EXPORTS if x.startswith(sense or _SENSES) and x not in _SENSES)
    return {"-".join(re.findall("[A-Z][a-z]*", name)[1:]).lower(): name for name in names}


def find(name: str, base: Any) -> Any:
    """The exported subclass of `base` with this name, however spaced and capitalised; or None."""
    spelling = re.sub(r"[\W_]", "", name).lower()
    found = (getattr(satclust, each) for each in _EXPORTS if each.lower() == spelling)
    return next((kind for kind in found if _is_kind(kind, base)), None)


def load(name: str) -> None:
    """Import the module of an export."""
    getattr(satclust, name, None)


def build(kind: Any, arguments: dict[str, Any]) -> Any:
    """Make a type from its arguments by name, even if one of them is spread, as `*points` is."""
    spread: list[Any] = []
    named, parameters = dict(arguments), inspect.signature(kind).parameters
    if any(each.kind is each.VAR_POSITIONAL for each in parameters.values()):
        for name, parameter in parameters.items():
            many = parameter.kind is parameter.VAR_POSITIONAL
            spread += named.pop(name) if many else [named.pop(name)]
    return kind(*spread, **named)


def by_default(name: str) -> Any:
    """The exported type with this name, made with no arguments."""
    try:
        return getattr(satclust, name)()
    except TypeError:
        raise InputError(f"{name} needs arguments, so a name is not enough to ask for it") from None


def names(base: Any) -> list[str]:
    """The names of all the exported subclasses of `base`."""
    return [name for name in _EXPORTS if _is_kind(getattr(satclust, name), base)]


def _is_kind(kind: Any, base: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, base) and kind is not base
