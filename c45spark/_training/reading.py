"""The read of a training table: its columns, its rows as blocks, and their profile."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from .._algorithm.settings import COUNTS, MOMENTS
from .._backends.interface import Backend, Message, Partitions, contents_of
from .._data.blocks import HELD_OUT, TRAINING, Block, Cells, Layout, usable_blocks
from .._data.features import identifiers, report_left_out
from .._data.fields import choose_columns, role_columns
from .._data.profile import Limits, Profile
from .._errors import InputError, warn
from .._machine_code import library
from .._machine_code.parts import PARTS
from .._schema.roles import COUNT, EXPOSURE, TREATMENT, WEIGHT
from .config import DataConfig
from .experiments import read_experiment
from .progress import Progress
from .text_columns import exact_texts, read_as_in_a_file, take_as_values, texts_that_must_be_values

_PROFILE, _SIZE = range(HELD_OUT + 1, HELD_OUT + 3)  # The keys of messages beside the blocks.
_Scanned = Block | Profile | int


class TableRead(NamedTuple):
    layout: Layout
    profile: Profile
    blocks: Partitions[_Scanned]  # They have the keys TRAINING and HELD_OUT.
    sizes: list[int]  # The training rows of each partition.
    left_out: dict[str, str]  # Why each column is no feature.
    exact: set[str]  # The text columns in which each spelling is a value.


def read_table(
    backend: Backend, config: DataConfig, stats_kind: int | None, progress: Progress
) -> TableRead:
    """It is read once, or again if its text turns out to hold numbers, dates or gaps."""
    has_classes = stats_kind in (None, COUNTS)
    if TREATMENT in config.columns.roles and not config.arms:
        config = replace(config, arms=read_experiment(backend, config.columns))
    has_classes &= not {EXPOSURE, TREATMENT} & config.columns.roles.keys()
    _take_needed_values(backend, config, has_classes)
    layout = _layout(backend, config, has_classes)
    library.prepare(PARTS)
    progress.report("reading the table")
    if route := backend.route(layout).in_words:
        progress.note(route)
    exact = exact_texts(backend.fields, config.columns, layout.categorical)
    limits = Limits(config.max_bins, config.max_categories, stats_kind == COUNTS)
    first_read = backend.enter_context(ExitStack())
    blocks, profile, sizes = _scan(backend, config, layout, limits, first_read)
    if not config.schema and read_as_in_a_file(backend, layout, profile, exact):
        first_read.close()
        layout = _layout(backend, config, has_classes)
        blocks, profile, sizes = _scan(backend, config, layout, limits, backend)
    _check_rows(layout, profile, config)
    return TableRead(layout, profile, blocks, sizes, _left_out(layout, profile, config), exact)


def _take_needed_values(backend: Backend, config: DataConfig, has_classes: bool) -> None:
    """No row can be read without them. A model's label has its notation already."""
    fields, columns = backend.fields, config.columns
    needed = texts_that_must_be_values(fields, columns, has_classes or bool(config.schema))
    take_as_values(backend, needed)
    for role, name in columns.roles.items():
        if name in needed:
            fields.require(name, role.param, role.kinds)


def _layout(backend: Backend, config: DataConfig, has_classes: bool) -> Layout:
    fields, columns = backend.fields, config.columns
    schema = config.schema or choose_columns(fields, columns, COUNTS if has_classes else MOMENTS)
    return Layout(schema, True, role_columns(fields, columns.roles), config.arms)


def _scan(
    backend: Backend, config: DataConfig, layout: Layout, limits: Limits, until: ExitStack
) -> tuple[Partitions[_Scanned], Profile, list[int]]:
    def scan(partition: int, parts: Iterator[Cells]) -> Iterator[Message[_Scanned]]:
        profile, number = Profile(layout, limits), -1
        for number, cells in enumerate(parts):
            for part, block in profile.add(cells, layout):
                block.id = partition, number
                yield Message(part, block)
        if number >= 0:
            yield Message(_PROFILE, profile)
            yield Message(_SIZE, profile.checksums[TRAINING].rows)

    scanned = backend.read(layout, scan, config.partitions)
    if not backend.route(layout).is_cheap_to_repeat:
        kept = scanned.keep(until)
        return kept, *_summary(kept, config)
    with ExitStack() as briefly:
        summary = _summary(scanned.select(_PROFILE, _SIZE).keep(briefly), config)
    return read_blocks(backend, layout, config.partitions), *summary


def read_blocks(backend: Backend, layout: Layout, tasks: int | None) -> Partitions[Any]:
    """With no profile. Each pass reads the table again."""

    def scan(partition: int, parts: Iterator[Cells]) -> Iterator[Message[Block]]:
        for number, cells in enumerate(parts):
            for part, block in usable_blocks(Block.of(cells, layout), cells, layout):
                yield Message(part, replace(block, id=(partition, number)))

    return backend.read(layout, scan, tasks)


def _summary(kept: Partitions[_Scanned], config: DataConfig) -> tuple[Profile, list[int]]:
    sizes: list[int] = list(contents_of(kept.select(_SIZE).collect()))
    if not sizes:
        raise InputError(
            "The table is empty: there are no rows from which to learn "
            f"{config.columns.label!r}. Check the input and its filters."
        )
    profiles: Partitions[Profile] = kept.select(_PROFILE).coalesce(math.ceil(len(sizes) / 16))
    return profiles.merge_in_one_task(Profile.merge).map_contents(Profile.finish).only(), sizes


def _left_out(layout: Layout, profile: Profile, config: DataConfig) -> dict[str, str]:
    """Features that the user has named always stay."""
    left_out = dict(layout.schema.left_out)
    if config.columns.vector or config.schema or config.columns.features is not None:
        return left_out
    left_out |= identifiers(layout, profile, only_overflows=config.keeps_ids)
    report_left_out(left_out, any(each.name not in left_out for each in layout.schema.features))
    return left_out


def _check_rows(layout: Layout, profile: Profile, config: DataConfig) -> None:
    columns = config.columns
    if profile.checksums[TRAINING].rows == 0:
        if profile.held_out_rows:
            raise all_held_out()
        if profile.weightless and (layout.is_weighted or layout.has_uneven_rows):
            roles = (role for role in (WEIGHT, COUNT, EXPOSURE) if role in columns.roles)
            names = [repr(columns.roles[role]) for role in roles]
            raise InputError(f"Every weight in {' or '.join(names)} is 0. Give some rows weight.")
        raise InputError(f"The label {columns.label!r} is missing in every row. Check labelCol.")
    if profile.unlabelled:
        warn(f"Skipped {profile.unlabelled:,} rows with no label in {columns.label!r}.")
    may_be_counts = profile.weights.are_whole and profile.weights.greatest > 1
    if may_be_counts and not {COUNT, EXPOSURE} & columns.roles.keys() and not config.schema:
        warn(
            f"The weights in {layout.weight_name!r} are all whole numbers, and are scaled "
            "to a mean of 1. If each is a number of identical rows, name the column in "
            "countCol (--count-col) instead."
        )


def all_held_out() -> InputError:
    return InputError(
        "Every row is held out. Check validationIndicatorCol, validationFraction, gap and folds."
    )
