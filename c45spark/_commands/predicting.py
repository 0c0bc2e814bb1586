"""The predict command."""

import re
from itertools import compress

from pyspark.sql import functions as F

from .._backends.choosing import fields_of, is_spark
from .._data.fields import AnyTable
from .._errors import warn
from .._files.typed import Input
from .._files.writing import DELIMITERS, FORMULA
from .._files.writing.local import has_formula
from .._ml.model_files import FileScorer
from .._schema.columns import TEXT
from .._session import quote
from .._storage.store import locate_model
from .job import Job
from .models import open_model, params_for
from .printing import redact
from .reading import read_input
from .writing import check_predictions_output, file_format, write_predictions

_MOST_NAMED = 5


def predict(job: Job) -> None:
    options = job.options
    # The store is asked once, so that a promotion in between cannot mislabel the rows.
    path, version = locate_model(job.files(options["model"]), options["model"])
    model = open_model(job, path)
    model.setParams(**params_for(type(model), options))
    scorer = FileScorer(model, options.get("predict_gates", {}), version)
    check_predictions_output(job)
    data = read_input(job, model, with_label=False)
    kept = _kept_columns(data, job)
    columns = scorer.columns(data.table, kept)
    if not scorer.checked_rows(data.table) and options.get("partition_by"):
        print("The input is empty, so there is no partition to write.")
        return
    write_predictions(job, scorer.scored(data, kept), columns)
    if file_format(options) in DELIMITERS and not options.get("raw_csv"):
        _say_guards(scorer.class_names, data, kept, options.get("partition_by", []))
    target = options.get("output") or options["output_table"]
    by_version = f" from version {version}" if version else ""
    print(f"Wrote predictions{by_version} to {redact(target, options)}")


def _kept_columns(data: Input, job: Job) -> list[str]:
    """Those of the input that the output has. The columns that name its folders are among them."""
    fields = fields_of(data.table)
    if "keep_cols" not in job.options:
        return [name for name in fields.names if name not in data.originals.values()]
    named = [fields.find(name, "--keep-cols").name for name in job.options["keep_cols"]]
    folders = [name for name in job.options.get("partition_by", []) if name in fields]
    return list(
        dict.fromkeys([*named, *(fields.find(name, "--partition-by").name for name in folders)])
    )


def _say_guards(classes: list[str], data: Input, kept: list[str], partitions: list[str]) -> None:
    """Name what a program will not read back from CSV as it was."""
    fields = fields_of(data.table)
    in_folders = set(map(str.lower, partitions))
    written = [name for name in kept if name.lower() not in in_folders]
    texts = {
        name: data.originals.get(name, name)
        for name in written
        if fields.find(name, "predict").kind == TEXT
    }
    changed = _with_formulas(data.table, list(texts.values()))
    places = [
        *(f"the class {name!r}" for name in classes if re.match(FORMULA, name)),
        *(f"the name {name!r}" for name in written if re.match(FORMULA, name)),
        *(f"cells of {name!r}" for name, source in texts.items() if source in changed),
    ]
    if places:
        hidden = len(places) - _MOST_NAMED
        more = f" and {hidden:,} more" if hidden > 0 else ""
        warn(
            f"An apostrophe now stands before {', '.join(places[:_MOST_NAMED])}{more}, which a "
            "spreadsheet would run as a formula. For another program to read them as they are, "
            "add --raw-csv."
        )


def _with_formulas(table: AnyTable, names: list[str]) -> set[str]:
    """Those of the text columns that have a cell which a spreadsheet would run."""
    if names and is_spark(table):
        [found] = table.agg(*(F.max(F.col(quote(name)).rlike(FORMULA)) for name in names)).collect()
        return set(compress(names, found))
    return {name for name in names if has_formula(table[name])}
