"""Params that check their values and carry their defaults."""

import difflib
import inspect
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasWeightCol

from .._errors import InputError, masked
from .checks import Check


class CheckedParam(Param[Any]):
    """A default of None means that the param is off, or chosen by the fit."""

    def __init__(self, default: object, check: Check, doc: str) -> None:
        super().__init__(Params._dummy(), "", doc, self._convert)
        self.default, self.check = default, check

    def _convert(self, value: object) -> object:
        if value is None and self.default is None:
            return None
        try:
            return self.check.convert(value)
        except (TypeError, ValueError):
            raise InputError(f"{self.name} must be {self.check.expected}, not {value!r}.") from None


ParamGroup = dict[str, CheckedParam]


def param_group(**params: CheckedParam) -> ParamGroup:
    for name, param in params.items():
        param.name = name
    return params


class HasParams(HasWeightCol):  # OneVsRest passes weights only to such a class.
    """Gives each declared param a keyword in the constructor, a getter and a setter.

    Once it is fitted, a param of scoring takes effect, and any other is refused.
    """

    _declared: ClassVar[ParamGroup] = {}
    _own_defaults: ClassVar[dict[str, object]] = {}
    _scoring_params: ClassVar[tuple[str, ...]] = ()
    _is_fitted = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for param in vars(cls).get("_declared", {}).values():
            setattr(cls, param.name, param)
            _add_accessors(cls, param)
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in cls._defaults().items()
        ]
        cls.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        if cls.__doc__ and not issubclass(cls, Transformer):  # A model is made by a fit.
            cls.__doc__ = with_arguments(cls.__doc__, cls._defaults(), cls._declared)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**self._defaults())
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Set params by keyword.

        Args:
            params: New values. None restores a default.

        >>> learner.setParams(maxDepth=4, smoothing=1)
        """
        known = self._declared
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
        """Set one param.

        Args:
            param: One of this object's params.
            value: Its new value.

        >>> learner.set(learner.maxDepth, 4)
        """
        self._shouldOwn(param)
        self._set(**{param.name: value})

    def copy(self, extra: Mapping[Param[Any], Any] | None = None) -> Self:
        """A copy with the same uid.

        Args:
            extra: Params to set on the copy. Only this object's own apply.

        >>> learner.copy({learner.maxDepth: 4})
        """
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

    def clear(self, param: Param[Any]) -> None:
        """Restore a param's default.

        Args:
            param: One of this object's params.

        >>> model.clear(model.reasonsCol)
        """
        self._accept(param.name, self._defaultParamMap.get(self._resolveParam(param)))
        super().clear(param)

    def explainParam(self, param: str | Param[Any]) -> str:
        """A param's meaning, its default and its value. Credentials are masked.

        Args:
            param: A param, or its name.

        >>> learner.explainParam("maxDepth")
        """
        return masked(super().explainParam(param))

    @property
    def params(self) -> list[Param[Any]]:
        """All params, by name."""
        return [getattr(self, name) for name in sorted(self._declared)]

    @classmethod
    def _defaults(cls) -> dict[str, object]:
        declared = {name: cls._declared[name].default for name in sorted(cls._declared)}
        return declared | cls._own_defaults

    def _values(self) -> dict[str, Any]:
        return {name: self._value(name) for name in sorted(self._declared)}

    def _value(self, name: str) -> Any:
        return self.getOrDefault(name)

    def _set(self, **params: Any) -> Self:
        for name, value in params.items():
            self._accept(name, None if value is None else self.getParam(name).typeConverter(value))
            self._record(**{name: value})
        return self

    def _record(self, **params: Any) -> None:
        """Set params that already describe the model."""
        super()._set(**params)

    def _accept(self, name: str, value: object) -> None:
        if not self._is_fitted or value == self._value(name) or self._apply(name, value):
            return
        other_way = " prune() cuts a fitted tree back." if name in ("maxLeaves", "ccpAlpha") else ""
        raise InputError(
            f"{name} is {self._value(name)!r}, and setting it to {value!r} needs a new fit. "
            f"Set it on the estimator, and fit again.{other_way}"
        )

    def _apply(self, name: str, value: object) -> bool:
        """Make a new value take effect. Returns False if only a new fit can."""
        return name in self._scoring_params

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def with_arguments(
    doc: str, defaults: Mapping[str, object], params: Mapping[str, CheckedParam]
) -> str:
    """A class's docstring, with a line for each of those params."""
    lines = (f"    {name} (default {defaults[name]!r}): {params[name].doc}" for name in defaults)
    return "\n".join([inspect.cleandoc(doc), "", "Args:", *lines])


def _add_accessors(owner: type, param: CheckedParam) -> None:
    def getter(self: HasParams) -> object:
        return self._value(param.name)

    def setter(self: HasParams, value: object) -> HasParams:
        return self.setParams(**{param.name: value})

    for verb, function in (("get", getter), ("set", setter)):
        function.__name__ = verb + capitalised(param.name)
        function.__doc__ = f"{verb.title()} {param.name}: {param.doc}"
        setattr(owner, function.__name__, function)


def capitalised(name: str) -> str:
    return name[0].upper() + name[1:]


def snake(name: str) -> str:
    """A param's name as a config key, or as a keyword for scikit-learn."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
