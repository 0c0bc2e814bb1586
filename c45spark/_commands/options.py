"""Every option of the commands. Each is both a flag and a config key."""

import inspect
from typing import Any, NamedTuple

from .._ml.checked_params import HasParams, ParamGroup, snake
from .._ml.checks import FRACTION, MOMENT, NAMES, STRING, SWITCH, Check, one_of, whole
from .._ml.learners import ALGORITHMS
from .._ml.selector import GainRatioSelector
from .._targets import METRICS
from .formats import FORMATS

# KEY=VALUE flags that may be repeated, and tables in a config file.
PAIRS = Check("KEY=VALUE pairs", dict, tuple)


class Option(NamedTuple):
    check: Check
    help: str
    flags: tuple[str, ...] = ()  # If its flag is not the key with dashes.


def _params(*owners: type[HasParams]) -> dict[str, Option]:
    """Values are checked by the estimator, which knows its own choices."""
    params: ParamGroup = {}
    for owner in reversed(owners):
        params |= {name: getattr(owner, name) for name in inspect.signature(owner).parameters}
    return {
        snake(name): Option(param.check._replace(convert=lambda value: value), param.doc)
        for name, param in sorted(params.items())
        if name != "labelCol"
    }


_SPARK = {
    "engine": Option(
        one_of("auto", "local", "spark"),
        "local needs no Java; auto picks it for local files that fit in memory",
    ),
    "master": Option(STRING, "Spark's master; local if none is given here or to spark-submit"),
    "spark": Option(PAIRS, "a Spark setting", ("--conf",)),
    "verbose": Option(SWITCH, "show Spark's own log, and stack traces"),
}
_INPUT = {
    "input": Option(STRING, "a file, folder or glob"),
    "table": Option(STRING, "a catalog table, in place of --input"),
    "format": Option(
        STRING,
        "csv, json, excel, parquet, orc, arff, c45, libsvm or any Spark source; "
        "by default, by file name",
    ),
    "options": Option(PAIRS, "an option for Spark's reader", ("--option",)),
    "where": Option(STRING, "a Spark SQL condition that rows must meet"),
    "encoding": Option(STRING, "a text file's encoding; UTF-8 by default"),
    "delimiter": Option(STRING, "what separates cells; by default found from the file"),
    "decimal": Option(one_of(".", ","), "the decimal mark, where a file leaves it open"),
    "date_order": Option(
        one_of("dmy", "mdy"), "whether 01/02/2024 starts with the day or the month"
    ),
    "first_year": Option(
        PAIRS, "a column, and the earliest year that its years of two digits stand for: born=1925"
    ),
    "missing": Option(NAMES, "further texts that mean a missing value, in any column"),
    "text_cols": Option(NAMES, "columns to read as text, whatever they look like"),
    "number_cols": Option(NAMES, "columns to read as numbers, despite leading zeros or a unit"),
    "no_header": Option(SWITCH, "the first row is data; the columns are _c0, _c1, ..."),
    "skip_starting": Option(NAMES, "skip the rows that start with these texts, such as Total"),
    "sheet": Option(STRING, "a workbook's sheet; the first visible one by default"),
}
_MODEL = {"model": Option(STRING, "a model's folder, a store, or one of its versions")}
_LABEL = {"label": Option(STRING, "the column to predict", ("--label", "--label-col"))}
_JSON = {"json": Option(SWITCH, "print JSON")}
_OVERWRITE = {"overwrite": Option(SWITCH, "replace what is there")}
_OUTPUT = {"output": Option(STRING, "where to write")}
_STORE = {"store": Option(STRING, "the folder of versions")}
_DEPTH = {"depth": Option(whole(0), "the most levels to show")}
_SCORES = {"scores": Option(SWITCH, "add each test's gain and runner-up")}
_TREE = {"tree": Option(whole(0), "which of an ensemble's trees, from 0")}
_LEARNER = _LABEL | {
    "algorithm": Option(one_of(*ALGORITHMS), "c45 by default, or for retrain the current model's")
}
PARAMS = _params(*ALGORITHMS.values())
PARAMS["missing_rule"] = PARAMS.pop("missing")  # That key is for the texts that mean a gap.
_PREDICT_PARAMS = (
    "prediction_col",
    "predicted_label_col",
    "leaf_col",
    "path_col",
    "reasons_col",
    "num_reasons",
    "contributions_col",
    "thresholds",
    "handle_invalid",
)
_WEIGHT = {
    "weight_col": Option(
        STRING, "the column of row weights; the model's own by default, '' for none"
    ),
    "count_col": Option(STRING, "the same for the column of row counts"),
}
_BY = {"by": Option(STRING, "a column, for each of whose values the metrics are given")}
_INVALID = {"handle_invalid": PARAMS["handle_invalid"]}
_RANK_PARAMS = {key: option for key, option in _params(GainRatioSelector).items() if key in PARAMS}

_START = {"start_from": Option(STRING, "a saved tree, whose tests stay and whose leaves are grown")}
_AGAINST = {"against": Option(STRING, "the other model, such as the earlier one")}
_TRAIN = {
    "test_fraction": Option(FRACTION, "hold out this share of the rows, and report on it"),
    "folds": Option(whole(2, 100), "also report on cross-validation with this many folds"),
    "grid": Option(
        Check("a JSON object of lists", dict, dict),
        'params to choose by cross-validation, as {"maxLeaves": [10, 20]}',
    ),
    "metric": Option(one_of(*METRICS), "what --grid chooses by; by default as in tune"),
}
_PREDICT = {
    "output_table": Option(STRING, "a catalog table, in place of --output"),
    "output_format": Option(
        one_of("parquet", "csv", "tsv", "orc", "json", "delta", "iceberg"),
        "by default from the name, else parquet; for a table, the catalog's own",
    ),
    "raw_csv": Option(SWITCH, "leave text that a spreadsheet would take for a formula as it is"),
    "keep_cols": Option(NAMES, "the input's columns to keep; all by default"),
    "partition_by": Option(NAMES, "columns that name folders; only those written are replaced"),
    "predict_gates": Option(
        PAIRS, "a condition on the input: min_rows, max_missing, max_unseen or max_psi", ("--gate",)
    ),
}
_EXPORT = {
    "to": Option(one_of(*FORMATS), "the format"),
    "dialect": Option(STRING, "for SQL: spark, postgres, duckdb, bigquery, snowflake or trino"),
    "sql_table": Option(STRING, "for SQL: the table to score; 'input' by default", ("--table",)),
}
_RETRAIN = {
    "run_id": Option(
        STRING, "names this run; on the same rows again, it only repeats its decision"
    ),
    "gates": Option(PAIRS, "a condition for promotion, such as min_accuracy=0.8", ("--gate",)),
    "holdout_fraction": Option(FRACTION, "the share of rows held out; 0.2 by default"),
    "holdout_key": Option(NAMES, "columns whose hash decides it; by default the features"),
    "validation_input": Option(STRING, "separate rows to compare the models on"),
    "validation_table": Option(STRING, "the same, as a catalog table"),
    "as_of": Option(MOMENT, "up to when the data goes; older data than the current model's loses"),
    "refit": Option(SWITCH, "keep the tests of the current model, or of --start-from; count anew"),
    "dry_run": Option(SWITCH, "report the decision, and store nothing"),
}
_BY_HAND = {
    "run_id": Option(STRING, "names this run; the same one again does nothing more"),
    "reason": Option(STRING, "why, for the history"),
}
_VERSION = {"version": Option(STRING, "a version's name, as history lists it")}
_KEEP = {"keep": Option(whole(0), "how many of the latest versions stay")}
_ZIP = {"zip": Option(STRING, "write the package with its machine code here, for --py-files")}
_TO_VERSION = {"to_version": Option(STRING, "the version to return to", ("--to",))}


class Command(NamedTuple):
    help: str
    options: dict[str, Option]
    required: tuple[str, ...]
    usual: tuple[str, ...] = ()  # Its help leads with these.


COMMANDS = {
    "train": Command(
        "fit a model and save it",
        _INPUT | _LEARNER | _MODEL | _OVERWRITE | _START | _TRAIN | _JSON | _SPARK | PARAMS,
        ("model",),
    ),
    "predict": Command(
        "score a table",
        _MODEL
        | _INPUT
        | _OUTPUT
        | _PREDICT
        | _OVERWRITE
        | {key: PARAMS[key] for key in _PREDICT_PARAMS}
        | _SPARK,
        ("model",),
    ),
    "evaluate": Command(
        "measure a model on a labelled table",
        _MODEL | _INPUT | _LABEL | _BY | _WEIGHT | _INVALID | _JSON | _SPARK,
        ("model",),
    ),
    "calibrate": Command(
        "save a copy of a classifier whose probabilities match the rates in a labelled table",
        _MODEL | _INPUT | _LABEL | _WEIGHT | _INVALID | _OUTPUT | _OVERWRITE | _SPARK,
        ("model", "output"),
    ),
    "drift": Command(
        "measure how far a table's features are from a model's training rows",
        _MODEL | _INPUT | _JSON | _SPARK,
        ("model",),
    ),
    "show": Command(
        "print a model",
        _MODEL | _TREE | _DEPTH | _SCORES | _SPARK,
        ("model",),
    ),
    "export": Command(
        "write a model in another format",
        _MODEL | _EXPORT | _OUTPUT | _OVERWRITE | _TREE | _DEPTH | _SCORES | _SPARK,
        ("model", "to"),
    ),
    "report": Command(
        "write one page on a model and a labelled table",
        _MODEL | _INPUT | _LABEL | _BY | _WEIGHT | _INVALID | _OUTPUT | _OVERWRITE | _SPARK,
        ("model", "output"),
    ),
    "compare": Command(
        "show where two models' predictions differ on a table",
        _MODEL
        | _AGAINST
        | _INPUT
        | _LABEL
        | _WEIGHT
        | _INVALID
        | _OUTPUT
        | _OVERWRITE
        | _JSON
        | _SPARK,
        ("model", "against"),
    ),
    "rank": Command(
        "rank features by gain ratio", _INPUT | _LABEL | _JSON | _SPARK | _RANK_PARAMS, ()
    ),
    "retrain": Command(
        "train a candidate, and promote it if it passes the gates",
        _INPUT | _LEARNER | _STORE | _START | _RETRAIN | _JSON | _SPARK | PARAMS,
        ("store",),
        (
            *("store", "input", "label", "run_id", "as_of"),
            *("algorithm", "refit", "holdout_key", "time_col", "gates"),
        ),
    ),
    "history": Command("list a store's decisions", _STORE | _JSON | _SPARK, ("store",)),
    "promote": Command(
        "make any stored version current",
        _STORE | _VERSION | _BY_HAND | _JSON | _SPARK,
        ("store", "version"),
    ),
    "rollback": Command(
        "return to the version promoted before",
        _STORE | _TO_VERSION | _BY_HAND | _JSON | _SPARK,
        ("store",),
    ),
    "trim": Command(
        "delete the files of a store's older versions",
        _STORE | _KEEP | _JSON | _SPARK,
        ("store", "keep"),
    ),
    "compile": Command(
        "add machine code for this Python and Numba to the installed package", _ZIP | _OVERWRITE, ()
    ),
}

Options = dict[str, Any]  # only those that were given
