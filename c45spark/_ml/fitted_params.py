"""Params on a fitted model: those of scoring take effect, and the others are refused."""

from typing import Any, ClassVar, Self

from pyspark.ml.param import Param

from .._errors import InputError
from .persistence import Persistent


class FittedParams(Persistent):
    _scoring_params: ClassVar[tuple[str, ...]] = ()
    _is_fitted = False

    def clear(self, param: Param[Any]) -> None:
        """Restore a param's default.

        Args:
            param: One of this model's params.

        >>> model.clear(model.reasonsCol)
        """
        self._accept(param.name, self._defaultParamMap.get(self._resolveParam(param)))
        super().clear(param)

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
