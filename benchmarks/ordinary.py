"""Whether ordinary tables go straight through, and alike from pandas and from CSV."""

import io
import json
import tempfile
import warnings
import zlib
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from c45spark import C45Classifier, C45Warning, CompactTreeRegressor, InputError
from c45spark.cli import main

from .bench import Bench, say
from .real_tables import r_table, r_table_names

_TEST_SHARE, _MOST_CLASSES, _WARNINGS_SHOWN = 0.3, 10, 100
LARGE_DIFFERENCE = 0.03


class Task(NamedTuple):
    rows: pd.DataFrame
    test: pd.DataFrame
    label: str
    has_classes: bool

    def error(self, figures: dict[str, float]) -> float:
        """The share of wrong classes, or the RMSE as a share of the mean's, up to 2."""
        if self.has_classes:
            return 1 - figures["accuracy"]
        of_mean = np.sqrt(((self.test[self.label] - self.rows[self.label].mean()) ** 2).mean())
        return float(min(figures["rmse"] / of_mean, 2))


class Outcome(NamedTuple):
    error: float = np.nan
    refusal: str = ""
    warnings: tuple[str, ...] = ()  # Of the fit.


def ordinary(bench: Bench) -> None:
    """Rdatasets with no flag, from pandas and from CSV: refusals, errors and warnings."""
    results = outcomes([name for name in r_table_names() if bench.only in name])
    refused = results[(results["pandas_refusal"] != "") | (results["csv_refusal"] != "")]
    say(f"refused: {len(refused)} of {len(results)}")
    for name, row in refused.iterrows():
        say(f"  {name}: {row['csv_refusal'] or row['pandas_refusal']}")
    differ = results[(results["pandas_error"] - results["csv_error"]).abs() > LARGE_DIFFERENCE]
    say(f"errors differ by over 3 points: {len(differ)} {list(differ.index)}")
    for has_classes, own in results.groupby("has_classes"):
        kind = "error" if has_classes else "RMSE / the mean's"
        means = own[["pandas_error", "csv_error"]].mean()
        say(f"mean {kind} of {len(own)}: pandas {means.iloc[0]:.2%}, CSV {means.iloc[1]:.2%}")
    sample = results.sample(min(_WARNINGS_SHOWN, len(results)), random_state=0)
    say(f"the warnings of {len(sample)} fits:")
    for name, row in sample.iterrows():
        for message in dict.fromkeys(row["pandas_warnings"] + row["csv_warnings"]):
            say(f"  {name}: {message}")


def outcomes(names: list[str]) -> pd.DataFrame:
    """A row for each of those tables that has a label."""
    rows = {}
    for name in names:
        if task := draw_task(name):
            rows[name] = task.has_classes, *_from_pandas(task), *_from_csv(task)
    columns = [f"{route}_{field}" for route in ("pandas", "csv") for field in Outcome._fields]
    return pd.DataFrame.from_dict(rows, "index", columns=["has_classes", *columns])


def draw_task(name: str) -> Task | None:
    """Its label is a column of 2 to 10 values or, failing that, a number."""
    rows, random = r_table(name), np.random.default_rng(zlib.crc32(name.encode()))
    if rows is None or rows.shape[1] < 2:
        return None
    counts = rows.loc[:, rows.notna().mean() > 0.5].nunique()
    classes = [str(name) for name in counts.index[counts.between(2, _MOST_CLASSES)]]
    numbers = [str(name) for name in rows.select_dtypes("number") if counts.get(name, 0) > 1]
    if not (classes or numbers):
        return None
    label = str(random.choice(classes or numbers))
    rows = rows[rows[label].notna() & ~rows[label].isin([np.inf, -np.inf])]
    is_test = random.random(len(rows)) < _TEST_SHARE
    return Task(rows[~is_test], rows[is_test], label, bool(classes))


def _from_pandas(task: Task) -> Outcome:
    learner = C45Classifier if task.has_classes else CompactTreeRegressor
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", C45Warning)
        try:
            model = learner(labelCol=task.label).fit(task.rows)
            said = tuple(str(each.message) for each in caught if each.category is C45Warning)
            return Outcome(task.error(model.evaluate(task.test).toDict()), warnings=said)
        except InputError as error:
            return Outcome(refusal=str(error))


def _from_csv(task: Task) -> Outcome:
    algorithm = "c45" if task.has_classes else "compact-regression"
    with tempfile.TemporaryDirectory() as folder:
        rows, test, model = (str(Path(folder, name)) for name in ("rows.csv", "test.csv", "model"))
        task.rows.to_csv(rows, index=False)
        task.test.to_csv(test, index=False)
        flags = f"--label={task.label}", f"--algorithm={algorithm}"
        _, training = _command("train", "--input", rows, "--model", model, *flags)
        printed, scoring = _command("evaluate", "--input", test, "--model", model, "--json")
    if errors := _said("error", training + scoring):
        return Outcome(refusal=errors[0])
    return Outcome(task.error(json.loads(printed)), warnings=_said("warning", training))


def _command(*arguments: str) -> tuple[str, str]:
    """What it prints, and what it says on standard error."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as said:
        main([*arguments, "--engine=local"])
    return printed.getvalue(), said.getvalue()


def _said(kind: str, text: str) -> tuple[str, ...]:
    start = f"c45spark: {kind}: "
    return tuple(line.removeprefix(start) for line in text.splitlines() if line.startswith(start))
