"""Time, error, AUC and leaves beside the peers, on each table with and without gaps."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql.functions import col

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    CARTClassifier,
    CompactTreeClassifier,
)

from . import peers, real_tables
from .bench import Bench, say, through_jvm

ACCURATE: dict[str, Any] = {
    "pruning": "cost_complexity",
    "minInstancesPerNode": 25,
    "categoryCost": 1,
    "missing": "learned",
}
_GAPS, _WARM_UP_ROWS = 0.2, 3000
# MLlib needs as many bins in every column as the widest has values, so wider ones are dropped.
_MOST_MLLIB_VALUES = 200
_WAKING = "waking the workers"


class Table(NamedTuple):
    name: str
    train: DataFrame
    test: DataFrame


def compare(bench: Bench) -> None:
    """Every single tree on every table. --only picks tables, and --kdd adds KDD Cup 99."""
    for table in _tables(bench):
        rows = table.train.toPandas()
        say(f"-- {table.name}: {len(rows):,} rows, {table.train.rdd.getNumPartitions()} partitions")
        few = table.train.limit(_WARM_UP_ROWS), rows[:_WARM_UP_ROWS]
        _warm_up(_contenders(*few, False, 500))
        contenders = _contenders(table.train, rows, table.name.startswith("synthetic"))
        results = _results(bench, table, rows, contenders)
        (bench.folder / f"compare-{table.name}.json").write_text(json.dumps(results))


def ratios(bench: Bench) -> None:
    """Both routes beside Spark's peers. --flights adds three million, and --only picks a table."""
    if bench.only in "synthetic":
        _beside_peers(bench, Table("synthetic", *bench.tables()), 32, [20])
    if bench.flights and bench.only in "flights":
        parts = enumerate(real_tables.us_flights_in_time(bench.flights))
        tables = (bench.as_parquet(f"US flights {index}", rows) for index, rows in parts)
        _beside_peers(bench, Table("US flights", *tables), 255, [5, 10])


def _beside_peers(bench: Bench, table: Table, bins: int, depths: list[int]) -> None:
    say(f"-- {table.name}: {table.train.count():,} rows")
    learners: dict[str, Any] = {"C4.5": C45Classifier(), "compact": CompactTreeClassifier()}

    def contenders(rows: DataFrame) -> dict[str, Callable[[], Any]]:
        routes = {"by the tasks": rows, "through the JVM": through_jvm(rows)}
        ours = {
            f"{name} {route}": partial(learner.fit, routed)
            for name, learner in learners.items()
            for route, routed in routes.items()
        }
        mllib = {
            f"MLlib, depth {depth}": partial(peers.fit_mllib, rows, depth, bins=bins)
            for depth in depths
        }
        return ours | mllib | {"xgboost.spark, depth 10": partial(peers.fit_xgboost, rows, 10)}

    _warm_up(contenders(table.train.limit(_WARM_UP_ROWS).repartition(2)))
    # Spark stops the Python workers while its peers run for a minute without them.
    wake = partial(C45Classifier(maxDepth=2).fit, table.train.sample(0.1, 1))
    in_turn = {_WAKING: wake} | contenders(table.train)
    _results(bench, table, table.train.select("label").toPandas(), in_turn)


def ensembles(bench: Bench) -> None:
    """Both ensembles on the real tables, beside one tree and gradient boosting."""
    for table in _tables(bench, with_all=False):
        rows = table.train.toPandas()
        say(f"-- {table.name}: {len(rows):,} rows")
        ours: dict[str, Any] = {
            "C4.5": C45Classifier(),
            "boosted": BoostedC45Classifier(),
            "forest": C45ForestClassifier(),
        }
        _warm_up(
            {
                name: partial(each.copy().setLocalRows(500).fit, rows[:_WARM_UP_ROWS])
                for name, each in ours.items()
            }
        )
        contenders: dict[str, Callable[[], Any]] = {
            **{f"c45spark {name}": partial(each.fit, table.train) for name, each in ours.items()},
            "xgboost.spark, 100 rounds": partial(
                peers.fit_xgboost, _narrow(table.train, rows), 6, 100
            ),
            "LightGBM in process, 100 rounds": partial(peers.fit_lightgbm, rows, boosted=True),
        }
        _results(bench, table, rows, contenders)


def _warm_up(contenders: dict[str, Callable[[], Any]]) -> None:
    for fit in contenders.values():
        with suppress(Exception):  # So few rows may lack a class. Only the warming matters.
            fit()


def _results(
    bench: Bench, table: Table, rows: pd.DataFrame, contenders: dict[str, Callable[[], Any]]
) -> list[dict[str, Any]]:
    test_rows = table.test.toPandas()
    results = [
        {"table": table.name, "learner": name, "seconds": seconds}
        | _quality(model, table.test, test_rows, rows["label"])
        for name, (seconds, model) in bench.in_turns(contenders, warm_up=False).items()
        if name != _WAKING
    ]
    say(pd.DataFrame(results).round(5).to_string(index=False))
    return results


def chart(bench: Bench) -> None:
    """Error against time, from the results that `compare` has left in the folder."""
    from matplotlib import pyplot
    from matplotlib.ticker import LogLocator

    results = pd.concat(map(pd.read_json, sorted(bench.folder.glob("compare-*.json"))))
    learners = list(results["learner"].unique())
    names = [
        name for name in ("synthetic", "flights", "KDD Cup 99") if name in set(results["table"])
    ]
    figure, panels = pyplot.subplots(
        2, len(names), figsize=(11, 6.4), squeeze=False, layout="constrained"
    )
    for axes, name in zip(
        panels.flat, [*names, *(f"{name} with gaps" for name in names)], strict=True
    ):
        for row in results[results["table"] == name].to_dict("records"):
            learner = row["learner"]
            colour = f"C{learners.index(learner) % 10}" if "in process" not in learner else "none"
            edge = f"C{learners.index(learner) % 10}"
            marker = "o" if learner.startswith("c45spark") else "s"
            axes.scatter(
                row["seconds"],
                100 * row["error"],
                60,
                colour,
                marker=marker,
                edgecolors=edge,
                linewidths=1.8,
                label=learner,
            )
        axes.set(title=name, xscale="log", xlabel="seconds to fit", ylabel="test error, %")
        axes.xaxis.set(
            major_formatter="{x:g}", major_locator=LogLocator(subs=(1, 3)), minor_formatter=""
        )
        axes.grid(alpha=0.25)
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
    )
    figure.savefig(bench.folder / "benchmark.png", dpi=110)
    say(f"Wrote {bench.folder / 'benchmark.png'}")


def _tables(bench: Bench, with_all: bool = True) -> Iterator[Table]:
    makers: dict[str, Callable[[], real_tables.Split]] = {"flights": real_tables.flights}
    if bench.kdd:
        makers["KDD Cup 99"] = partial(real_tables.kdd, bench.kdd)
    for stem in (*makers, *["synthetic"] * with_all):
        for name, share in [(stem, 0.0), *[(f"{stem} with gaps", _GAPS)] * with_all]:
            if bench.only not in name:
                continue
            if stem == "synthetic":
                train, test = bench.tables(missing=share)
            else:
                parts = (real_tables.with_gaps(rows, share) for rows in makers[stem]())
                train, test = (
                    bench.as_parquet(f"{name} {index}", rows) for index, rows in enumerate(parts)
                )
            yield Table(name, through_jvm(train), test)  # That is the peers' route too.


def _contenders(
    table: DataFrame, rows: pd.DataFrame, deep: bool, local_rows: int | None = None
) -> dict[str, Callable[[], Any]]:
    values = rows.select_dtypes(exclude="number").nunique()
    narrow = _narrow(table, rows)
    bins = max(32, int(values[values <= _MOST_MLLIB_VALUES].max()) + 2)
    mllib = partial(peers.fit_mllib, narrow, bins=bins, impute=bool(rows.isna().any(axis=None)))
    default, accurate = (
        C45Classifier(localRows=local_rows),
        CARTClassifier(localRows=local_rows, **ACCURATE),
    )
    return {
        "c45spark C4.5": partial(default.fit, table),
        "c45spark C4.5, depth 10": partial(default.copy().setMaxDepth(10).fit, table),
        "MLlib, depth 10": partial(mllib, 10),
        **({"MLlib, depth 20": partial(mllib, 20)} if deep else {}),
        "xgboost.spark, depth 10": partial(peers.fit_xgboost, narrow, 10),
        "c45spark C4.5 in process": partial(default.fit, rows),
        "c45spark CART in process": partial(accurate.fit, rows),
        "LightGBM in process": partial(peers.fit_lightgbm, rows),
        "YDF in process": partial(peers.fit_ydf, rows),
        "scikit-learn in process": partial(peers.fit_sklearn, rows),
    }


def _narrow(table: DataFrame, rows: pd.DataFrame) -> DataFrame:
    values = rows.select_dtypes(exclude="number").nunique()
    return table.drop(*values.index[values > _MOST_MLLIB_VALUES])


def _quality(
    model: Any, test: DataFrame, rows: pd.DataFrame, trained_on: "pd.Series[int]"
) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    labels, classes = rows["label"].to_numpy(), np.unique(trained_on)
    if isinstance(model, tuple):
        leaves, probabilities = model[0], model[1](rows)
    elif hasattr(model, "stages"):
        leaves, labels, probabilities = _score_on_spark(model, test)
        classes = np.arange(probabilities.shape[1])
    else:
        leaves, probabilities = model.numLeaves, model.predictProba(rows)
    aucs = [
        roc_auc_score(labels == own, column)
        for own, column in zip(classes, probabilities.T, strict=True)
        if own in labels
    ]
    error = (classes[probabilities.argmax(axis=1)] != labels).mean()
    return {"error": float(error), "auc": float(np.mean(aucs)), "leaves": int(leaves)}


def _score_on_spark(model: Any, test: DataFrame) -> tuple[int, NDArray[Any], NDArray[Any]]:
    tree = model.stages[-1]
    if hasattr(tree, "get_booster"):
        leaves = sum(text.count("leaf=") for text in tree.get_booster().get_dump())
    else:
        leaves = (tree.numNodes + 1) // 2
    scored = (
        model.transform(test)
        .select("label", vector_to_array(col("probability")).alias("p"))
        .toPandas()
    )
    return leaves, scored["label"].to_numpy(), np.stack(scored["p"].tolist())
