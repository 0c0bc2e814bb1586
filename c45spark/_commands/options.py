"""Every option of the commands. Each is both a flag and a config key."""

from typing import Any, NamedTuple

from .._ml.checks import FRACTION, NAMES, SWITCH, TEXT, Check, one_of, whole
from .._ml.estimators import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    ID3Classifier,
)
from .._ml.selector import GainRatioSelector
from .._ml.settings import HasSettings, snake
from .._model.metrics import METRICS

ALGORITHMS: dict[str, Any] = {
    "c45": C45Classifier,
    "compact": CompactTreeClassifier,
    "id3": ID3Classifier,
    "cart": CARTClassifier,
    "cart-regression": CARTRegressor,
    "rules": C45RuleClassifier,
    "boosted": BoostedC45Classifier,
    "forest": C45ForestClassifier,
}
EXPORTS = ("text", "dot", "svg", "png", "pdf", "html", "json", "sql", "rules")

# KEY=VALUE flags that may be repeated, and tables in a config file.
PAIRS = Check("KEY=VALUE pairs", dict, tuple)


class Option(NamedTuple):
    check: Check
    help: str
    flag: str = ""  # if it is not the key with dashes


def _params(*owners: type[HasSettings]) -> dict[str, Option]:
    """Values are checked by the estimator, which knows its own choices."""
    settings = {
        name: setting for owner in reversed(owners) for name, setting in owner._settings().items()
    }
    return {
        snake(name): Option(setting.check._replace(convert=lambda value: value), setting.doc)
        for name, setting in sorted(settings.items())
        if name != "labelCol"
    }


_SPARK = {
    "engine": Option(
        one_of("auto", "local", "spark"),
        "local needs no Java; auto picks it for local files that fit in memory",
    ),
    "master": Option(TEXT, "Spark's master; local if none is given here or to spark-submit"),
    "spark": Option(PAIRS, "a Spark setting", "--conf"),
    "verbose": Option(SWITCH, "show Spark's own log, and stack traces"),
}
_INPUT = {
    "input": Option(TEXT, "a file, folder or glob"),
    "table": Option(TEXT, "a catalog table, in place of --input"),
    "format": Option(
        TEXT,
        "csv, json, excel, parquet, orc, arff, c45, libsvm or any Spark source; "
        "by default, by file name",
    ),
    "options": Option(PAIRS, "an option for Spark's reader", "--option"),
    "where": Option(TEXT, "a Spark SQL condition that rows must meet"),
    "encoding": Option(TEXT, "a text file's encoding; UTF-8 by default"),
    "delimiter": Option(TEXT, "what separates cells; by default found from the file"),
    "decimal": Option(one_of(".", ","), "the decimal mark, where a file leaves it open"),
    "date_order": Option(
        one_of("dmy", "mdy"), "whether 01/02/2024 starts with the day or the month"
    ),
    "missing": Option(
        NAMES,
        "further texts that mean a missing value, in any column; or learned, as --missing-rule",
    ),
    "text_cols": Option(NAMES, "columns to read as text, whatever they look like"),
    "number_cols": Option(NAMES, "columns to read as numbers, despite leading zeros or a unit"),
    "no_header": Option(SWITCH, "the first row is data; the columns are _c0, _c1, ..."),
    "skip_starting": Option(NAMES, "skip the rows that start with these texts, such as Total"),
    "sheet": Option(TEXT, "a workbook's sheet; the first visible one by default"),
}
_MODEL = {"model": Option(TEXT, "a model's folder, or a store")}
_LABEL = {"label": Option(TEXT, "the column to predict")}
_JSON = {"json": Option(SWITCH, "print JSON")}
_OVERWRITE = {"overwrite": Option(SWITCH, "replace what is there")}
_OUTPUT = {"output": Option(TEXT, "where to write")}
_STORE = {"store": Option(TEXT, "the folder of versions")}
_DEPTH = {"depth": Option(whole(0), "the most levels to show", "--depth --max-depth")}
_SCORES = {"scores": Option(SWITCH, "add each test's gain and runner-up")}
_TREE = {"tree": Option(whole(0), "which of an ensemble's trees, from 0")}
_LEARNER = _LABEL | {"algorithm": Option(one_of(*ALGORITHMS), "c45 by default")}
# The param `missing` shares its key with the texts that mean a missing value. See `parse`.
PARAMS = _params(*ALGORITHMS.values())
MISSING_MODES = ("fractional", "learned")
PARAMS["missing_rule"] = PARAMS.pop("missing")
OUTPUT_PARAMS = (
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
_INVALID = {"handle_invalid": PARAMS["handle_invalid"]}
_RANK_PARAMS = {key: option for key, option in _params(GainRatioSelector).items() if key in PARAMS}

_TRAIN = {
    "test_fraction": Option(FRACTION, "hold out this share of the rows, and report on it"),
    "folds": Option(whole(2, 100), "also report on cross-validation with this many folds"),
    "grid": Option(
        Check("a JSON object of lists", dict, dict),
        'params to choose by cross-validation, as {"maxLeaves": [10, 20]}',
    ),
    "metric": Option(one_of(*METRICS), "what --grid chooses by; accuracy or rmse by default"),
}
_PREDICT = {
    "output_table": Option(TEXT, "a catalog table, in place of --output"),
    "output_format": Option(
        one_of("parquet", "csv", "tsv", "orc", "json"), "by default from the name, else parquet"
    ),
    "raw_csv": Option(SWITCH, "leave text that a spreadsheet would take for a formula as it is"),
}
_EXPORT = {
    "to": Option(one_of(*EXPORTS), "the format"),
    "dialect": Option(TEXT, "for SQL: spark, postgres or duckdb"),
    "sql_table": Option(
        TEXT, "for SQL: the table to score; 'input' by default", "--sql-table --table"
    ),
}
_RETRAIN = {
    "run_id": Option(TEXT, "names this run; the same one again only repeats its decision"),
    "gates": Option(PAIRS, "a condition for promotion, such as min_accuracy=0.8", "--gate"),
    "holdout_fraction": Option(FRACTION, "the share of rows held out; 0.2 by default"),
    "holdout_key": Option(NAMES, "columns whose hash decides it; by default the whole row"),
    "validation_input": Option(TEXT, "separate rows to compare the models on"),
    "validation_table": Option(TEXT, "the same, as a catalog table"),
}


class Command(NamedTuple):
    help: str
    options: dict[str, Option]
    required: tuple[str, ...]


COMMANDS = {
    "train": Command(
        "fit a model and save it",
        _INPUT | _LEARNER | _MODEL | _OVERWRITE | _TRAIN | _JSON | _SPARK | PARAMS,
        ("model",),
    ),
    "predict": Command(
        "score a table",
        _MODEL
        | _INPUT
        | _OUTPUT
        | _PREDICT
        | _OVERWRITE
        | {key: PARAMS[key] for key in OUTPUT_PARAMS}
        | _SPARK,
        ("model",),
    ),
    "evaluate": Command(
        "measure a model on a labelled table",
        _MODEL | _INPUT | _LABEL | _INVALID | _JSON | _SPARK,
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
        _MODEL | _INPUT | _LABEL | _INVALID | _OUTPUT | _OVERWRITE | _SPARK,
        ("model", "output"),
    ),
    "rank": Command(
        "rank features by gain ratio", _INPUT | _LABEL | _JSON | _SPARK | _RANK_PARAMS, ()
    ),
    "retrain": Command(
        "train a candidate, and promote it if it passes the gates",
        _INPUT | _LEARNER | _STORE | _RETRAIN | _JSON | _SPARK | PARAMS,
        ("store", "run_id"),
    ),
    "rollback": Command(
        "return to the version promoted before", _STORE | _JSON | _SPARK, ("store",)
    ),
}

Options = dict[str, Any]  # only those that were given
