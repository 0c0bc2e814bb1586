"""A candidate: its model, and the rows on which it can be judged."""

from collections.abc import Callable
from typing import NamedTuple

from ..._data.fields import AnyTable
from ..._errors import without_warnings
from ..._ml.checked_params import HasParams
from ..._ml.configs import data_config
from ..._ml.dataset import ParamsOwner
from ..._ml.estimator import C45Estimator
from ..._ml.model import FittedModel
from ..job import Job
from ..reading import read_input, remember_reading, with_declarations
from ..starting import Start
from .gates import Gates
from .holdout import SCHEME, Holdout, choose_holdout, key_of
from .tables import count_labelled, is_empty, without
from .validation import has_validation, read_validation, refuse_training_input

_DRAW, _EARLIER_DRAW, _NEWEST_DRAW = (
    f"_c45spark_{name}_draw" for name in ("own", "earlier", "newest")
)


class JudgingRows(NamedTuple):
    table: AnyTable
    group: str | None = None  # The column that is equal in rows of one key.
    why_unfair: str | None = None  # If the current model may have trained on some of them.
    note: str | None = None


class CandidateModel:
    """`model` is None if the rows were too few to train on."""

    def __init__(
        self,
        job: Job,
        learner: C45Estimator[FittedModel] | Start,
        gates: Gates,
        earlier: Holdout | None,
    ) -> None:
        refuse_training_input(job)
        self._job, self._gates = job, gates
        params: HasParams
        self._fit: Callable[[AnyTable], FittedModel]
        if isinstance(learner, Start):
            self.data = read_input(job, learner.model, is_training=True)
            params, self._fit = learner.model, learner.train
        else:
            self.data = read_input(job)
            params, self._fit = with_declarations(learner, self.data), learner.fit
        self.holdout: Holdout | None = None
        self._also_held_out: Holdout | None = None
        self.model: FittedModel | None = None
        self.rows = 0  # Those that it trained on, or would have.
        table = self.data.table
        if is_empty(table):
            return
        if has_validation(job):
            self._train(table)
            return
        if not isinstance(learner, Start):
            _exclude_key(learner, key_of(table, job.options))
        self._spec = data_config(params).columns
        holdout = choose_holdout(table, job.options, self._spec, params._target.stats_kind, earlier)
        is_new = not (earlier and earlier.columns == holdout.columns)
        if earlier and is_new and not earlier.why_not_found(table):
            # Two unrelated hold-outs share few rows, so this once it trains on neither's.
            self._also_held_out = earlier
        self._train_without(holdout)
        if self.model and is_new and not holdout.keyed:
            # Only a fit can tell that a column is an ID or empty, and such a one must not decide.
            learned = [name for name in holdout.columns if name not in _unused(self.model)]
            if learned and learned != holdout.columns:
                kinds = {name: holdout.kinds[name] for name in learned}
                with without_warnings():  # They were just given.
                    self._train_without(holdout._replace(columns=learned, kinds=kinds))

    def own_rows(self) -> JudgingRows:
        """The rows that the candidate has not trained on."""
        assert self.model
        if self.holdout is None:
            return JudgingRows(read_validation(self._job, self.model, self.data.table, self.rows))
        return JudgingRows(self.holdout.side(self._drawn, _DRAW, held_out=True), self._group)

    def rows_new_to_both(self, earlier: Holdout | None) -> JudgingRows:
        """`earlier` is the current model's hold-out."""
        if self.holdout is None or earlier == self.holdout:
            return self.own_rows()
        if earlier is None:
            return self.own_rows()._replace(why_unfair="it was trained with a validation input")
        if cause := earlier.why_not_found(self.data.table):
            return self.own_rows()._replace(why_unfair=cause)
        drawn = earlier.with_draws(self._drawn, _EARLIER_DRAW, self._spec)
        rows = earlier.side(drawn, _EARLIER_DRAW, held_out=True)
        if earlier == self._also_held_out:
            return JudgingRows(rows, self._group)
        note = self._note_on_scheme(earlier, rows)
        return JudgingRows(self.holdout.side(rows, _DRAW, held_out=True), self._group, note=note)

    @property
    def _group(self) -> str | None:
        return _DRAW if self.holdout and self.holdout.keyed else None

    def _train_without(self, holdout: Holdout) -> None:
        self.holdout, self._drawn = holdout, holdout.with_draws(self.data.table, _DRAW, self._spec)
        rows = self._drawn
        if earlier := self._also_held_out:
            rows = earlier.with_draws(rows, _EARLIER_DRAW, self._spec)
            rows = without(earlier.side(rows, _EARLIER_DRAW, held_out=False), _EARLIER_DRAW)
        self._train(without(holdout.side(rows, _DRAW, held_out=False), _DRAW))

    def _train(self, table: AnyTable) -> None:
        self.rows, self.model = count_labelled(table, self.data.label), None
        if self.rows and not self._gates.failures({"rows": self.rows}, None, None):
            self.model = self._fit(table)
            remember_reading(self.model, self.data, self._job.options)

    def _note_on_scheme(self, earlier: Holdout, held_out_earlier: AnyTable) -> str | None:
        if earlier.scheme == SCHEME:
            return None
        renewed = earlier._replace(scheme=SCHEME)
        drawn = renewed.with_draws(held_out_earlier, _NEWEST_DRAW, self._spec)
        if is_empty(renewed.side(drawn, _NEWEST_DRAW, held_out=False)):
            return None
        of_java = (
            "If one run used Java 19 or later and the other did not, the current model may have "
            "trained on some of them, and the two are not comparable. "
        )
        return (
            "The current model's hold-out used an older scheme, so the comparison has only the "
            f"rows that both schemes hold out. {of_java if earlier.scheme == 1 else ''}This ends "
            "with the next promotion."
        )


def _exclude_key(estimator: ParamsOwner, key: list[str]) -> None:
    """A key names rows, so it is a feature only if featureCols asks for it."""
    if key and estimator.getFeatureCols() is None and not estimator.getFeaturesCol():
        estimator.setExcludeCols(list(dict.fromkeys(estimator.getExcludeCols() + key)))


def _unused(model: FittedModel) -> set[str]:
    """The columns from which it could learn nothing."""
    schema = model._fitted.schema
    empty = (column.name for column in schema.features if column.missing_rate == 1)
    return {*schema.left_out, *empty}
