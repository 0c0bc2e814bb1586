"""Params that check their values and carry their defaults."""

import difflib
import inspect
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pyspark.ml.param import Param, Params

from .._errors import InputError, masked
from .checks import Check

_PARAM_MAPS = ("_paramMap", "_defaultParamMap")


class Setting(Param[Any]):
    """A default of None means that the param is off, or chosen by the fit."""

    def __init__(self, default: Any, check: Check, doc: str) -> None:
        super().__init__(Params._dummy(), "", doc, self._convert)
        self.default, self.check = default, check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def _convert(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        try:
            return self.check.convert(value)
        except (TypeError, ValueError):
            raise InputError(f"{self.name} must be {self.check.expected}, not {value!r}.") from None


class HasSettings(Params):
    """Gives each Setting a keyword in the constructor, a getter and a setter."""

    _own_defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for member in list(vars(cls).values()):
            if isinstance(member, Setting):
                _add_accessors(cls, member)
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in cls._defaults().items()
        ]
        cls.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**self._defaults())
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Set params by keyword. None restores a default."""
        known = self._settings()
        for name, value in params.items():
            if name not in known:
                nearest = difflib.get_close_matches(name, known, 1)
                hint = f"Did you mean {nearest[0]}?" if nearest else "explainParams() lists them."
                raise InputError(f"{type(self).__name__} has no param {name}. {hint}")
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def set(self, param: Param[Any], value: Any) -> None:
        """Set one param."""
        self._shouldOwn(param)
        self._set(**{param.name: value})

    def copy(self, extra: Mapping[Param[Any], Any] | None = None) -> Self:
        """A copy with the same uid. Of `extra`, only this object's own params apply."""
        if not isinstance(extra, Mapping | None):
            raise TypeError(f"Expected a dict of params, not {type(extra).__name__}.")
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._paramMap, twin._defaultParamMap = dict(self._paramMap), dict(self._defaultParamMap)
        for param, value in (extra or {}).items():
            if not isinstance(param, Param):
                raise TypeError(f"Expected a Param as a key, not {param!r}.")
            if param.parent == self.uid and self.hasParam(param.name):
                twin.set(param, value)
        return twin

    def explainParam(self, param: str | Param[Any]) -> str:
        """A param's meaning, its default and its value. Credentials are masked."""
        return masked(super().explainParam(param))

    def __getstate__(self) -> dict[str, Any]:
        """A Param holds functions, which cannot be pickled, so its name stands in for it."""
        state = {name: value for name, value in vars(self).items() if not isinstance(value, Param)}
        for name in _PARAM_MAPS:
            state[name] = {param.name: value for param, value in state[name].items()}
        scratch = state["_paramMap"].get("scratchDir")
        if scratch and masked(scratch) != scratch:  # A pickle must hold no credentials.
            del state["_paramMap"]["scratchDir"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._copy_params()
        for name in _PARAM_MAPS:
            setattr(self, name, {self.getParam(key): value for key, value in state[name].items()})

    @property
    def params(self) -> list[Param[Any]]:
        """All params, by name."""
        return [getattr(self, name) for name in self._settings()]

    @classmethod
    @cache
    def _settings(cls) -> dict[str, Setting]:
        members = {name: getattr(cls, name) for name in dir(cls) if not name.startswith("_")}
        return {name: member for name, member in members.items() if isinstance(member, Setting)}

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {
            name: setting.default for name, setting in cls._settings().items()
        } | cls._own_defaults

    def _value(self, name: str) -> Any:
        return self.getOrDefault(name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _add_accessors(owner: type, setting: Setting) -> None:
    def getter(self: HasSettings) -> Any:
        return self._value(setting.name)

    def setter(self: HasSettings, value: Any) -> HasSettings:
        return self.setParams(**{setting.name: value})

    for verb, function in (("get", getter), ("set", setter)):
        function.__name__ = verb + setting.name[0].upper() + setting.name[1:]
        function.__doc__ = f"{verb.title()} {setting.name}: {setting.doc}"
        setattr(owner, function.__name__, function)


def snake(name: str) -> str:
    """A param's name as a config key, or as a keyword for scikit-learn."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).replace("-", "_").lower()
