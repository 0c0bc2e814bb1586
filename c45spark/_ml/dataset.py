"""The public Dataset, and how an estimator gets at the rows of any table."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import Self, TypeVar, Unpack

from .._backends.choosing import backend_for, fields_of
from .._data.fields import AnyTable, Fields
from .._errors import InputError
from .._schema.roles import TARGET_ROLES
from .._training.config import DataConfig
from .._training.encoded_table import EncodedTable
from .._training.progress import Progress
from .checked_params import HasParams
from .configs import data_config
from .keywords import DatasetKeywords
from .params import DATASET_PARAMS

ParamsOwner = TypeVar("ParamsOwner", bound=HasParams)


class _DatasetParams(HasParams):
    _declared = DATASET_PARAMS


class Dataset:
    """A table that is read and encoded once, for any number of fits and edits.

    Use it in a `with` block, or call `close`, to free what it keeps.

    Args:
        table: Labelled rows, on Spark or in memory.
        params: Those that say which columns are what: labelCol, featureCols, excludeCols,
            categoricalCols, featuresCol, weightCol, countCol, groupCol, timeCol, gap,
            validationIndicatorCol, orderedCols, maxCategories, minCategoryWeight, maxBins,
            scratchDir, numPartitions, exposureCol, treatmentCol, control, treatment and
            propensityCol.

    >>> with Dataset(loans, labelCol="defaulted") as data:
    ...     models = [C45Classifier(maxDepth=depth).fit(data) for depth in (2, 4)]
    """

    def __init__(self, table: AnyTable, **params: "Unpack[DatasetKeywords]") -> None:
        if unknown := sorted(params.keys() - DATASET_PARAMS.keys()):
            known = ", ".join(sorted(DATASET_PARAMS))
            raise InputError(f"Dataset has no param {unknown[0]}. It takes {known}.")
        self._params, self._resources = _DatasetParams(**params), ExitStack()
        self._data: EncodedTable | None
        self._table = table
        with ExitStack() as resources:
            self._data, progress = resources.enter_context(opened(table, self._params, None))
            progress.close()
            self._resources = resources.pop_all()

    @property
    def numRows(self) -> int:
        """How many rows have a label and a weight above 0."""
        return self._open().profile.rows + self._open().profile.held_out_rows

    @property
    def featureNames(self) -> list[str]:
        """The columns that a fit may test."""
        return [column.name for column in self._open().encoder.features]

    def close(self) -> None:
        """Free the cached rows. Models that were fitted on them are not affected.

        >>> Dataset(loans, labelCol="defaulted").close()
        """
        self._data = self._table = None
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._data is None:
            return "Dataset: closed"
        return f"Dataset: {self.numRows:,} rows, {len(self.featureNames):,} features"

    def _open(self) -> EncodedTable:
        if self._data is None:
            raise InputError("The Dataset is closed. Fit inside its with block, or make a new one.")
        return self._data


def table_in(table: AnyTable) -> AnyTable:
    """For a Dataset, the table that it was read from."""
    if not isinstance(table, Dataset):
        return table
    table._open()  # A closed one is refused.
    return table._table


def fields_in(table: AnyTable) -> Fields:
    return table._open().backend.fields if isinstance(table, Dataset) else fields_of(table)


def for_table(
    params: ParamsOwner, table: AnyTable, names: Iterable[str] = DATASET_PARAMS
) -> ParamsOwner:
    """The params, with those of a Dataset in place of their own of those names."""
    if not isinstance(table, Dataset):
        return params
    for role in TARGET_ROLES:
        if table._params._value(role.param) and not params.hasParam(role.param):
            raise InputError(
                f"The Dataset was read with {role.param}, which has no meaning for "
                f"{type(params).__name__}. Make another without it."
            )
    params = params.copy()
    for name in filter(params.hasParam, sorted(names)):
        own, fixed = params._value(name), table._params._value(name)
        if params.isSet(name) and own != fixed:
            raise InputError(
                f"{name} is {own!r}, but the Dataset was read with {fixed!r}. Set it on the "
                "Dataset alone."
            )
        if own != fixed:
            params.setParams(**{name: fixed})
    return params


def opened(
    table: AnyTable, params: HasParams, stats_kind: int | None, keeps_ids: bool = False
) -> AbstractContextManager[tuple[EncodedTable, Progress]]:
    return opened_as(table, replace(data_config(params), keeps_ids=keeps_ids), stats_kind)


@contextmanager
def opened_as(
    table: AnyTable, config: DataConfig, stats_kind: int | None
) -> Iterator[tuple[EncodedTable, Progress]]:
    """The table's rows, read now unless it is a Dataset. Leaving frees what was read here."""
    if isinstance(table, Dataset):
        with Progress(table._open().backend) as progress:
            yield table._open(), progress
        return
    with backend_for(table, config.scratch) as backend, Progress(backend) as progress:
        yield EncodedTable(backend, config, stats_kind, progress), progress
