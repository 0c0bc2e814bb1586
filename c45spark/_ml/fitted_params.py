"""Params on a fitted model: those of scoring take effect, and the others stay as fitted."""

from typing import Any, ClassVar, Self

from pyspark.ml.param import Param

from .._errors import warn
from .settings import HasSettings


class FittedParams(HasSettings):
    _scoring_params: ClassVar[tuple[str, ...]] = ()
    _is_fitted = False

    def clear(self, param: Param[Any]) -> None:
        """Restore a param's default."""
        if self._accept(param.name, self._defaultParamMap.get(self._resolveParam(param))):
            super().clear(param)

    def _set(self, **params: Any) -> Self:
        for name, value in params.items():
            if self._accept(
                name, None if value is None else self.getParam(name).typeConverter(value)
            ):
                self._record(**{name: value})
        return self

    def _record(self, **params: Any) -> None:
        """Set params that already describe the model."""
        super()._set(**params)

    def _accept(self, name: str, value: Any) -> bool:
        if not self._is_fitted or value == self._value(name) or self._apply(name, value):
            return True
        warn(
            f"{name} stays {self._value(name)!r}: setting it to {value!r} needs a new fit. "
            "Set it on the estimator, and fit again."
            + " prune() cuts a fitted tree back."
            * (name in ("maxLeaves", "ccpAlpha"))
        )
        return False

    def _apply(self, name: str, value: Any) -> bool:
        """Make a new value take effect. Returns False if only a new fit can."""
        return name in self._scoring_params
