import json
import os
import signal
import sys

import pandas as pd
import pytest
from support.pages import link_project, steps_of
from support.processes import PROGRAMS, ROOT, call
from support.tables import mixed

from c45spark import C45Classifier, load

TOUR = ROOT / "examples" / "tour.ipynb"
LOWEST = os.environ.get("C45SPARK_LOWEST_PYTHON")


def test_a_retrain_killed_at_each_stage_leaves_the_current_model_whole(tmp_path):
    mixed().to_parquet(tmp_path / "rows.parquet")
    retrain = ["retrain", "--input", "rows.parquet", "--store", "store"]
    on_spark = ["--master", "local[1]", "--run-id", "a", "--max-depth", "1"]
    first = call("c45spark", *retrain, *on_spark, cwd=tmp_path)
    assert all(line.startswith("c45spark: ") for line in first.stderr.splitlines())
    # Both engines write a local store with the same code, and this one starts sooner.
    second = [*retrain, "--engine", "local", "--run-id", "b", "--max-depth", "2", "--json"]
    # Before the nodes, routes, metadata, report, ballot, vote and ledger entry; and after it.
    for step, depth in {1: 1, 2: 1, 3: 1, 4: 1, 5: 1, 7: 1, 9: 1, 10: 2}.items():
        call(
            sys.executable,
            PROGRAMS / "killed_retrain.py",
            step,
            *second,
            cwd=tmp_path,
            status=-signal.SIGKILL,
        )
        assert load(tmp_path / "store").depth == depth
    assert json.loads(call("c45spark", *second, cwd=tmp_path).stdout)["promoted"]
    assert len(list(tmp_path.glob("store/versions/*"))) == 2


def test_the_notebook_runs_and_prints_what_it_has_saved(tmp_path):
    call("jupyter-execute", TOUR, f"--output={tmp_path / 'done'}")
    saved, fresh = outputs_of(TOUR), outputs_of(tmp_path / "done.ipynb")
    for shown in ("image/png", "trainingRate", "late payments >", "EnsembleModel"):
        assert shown in json.dumps(saved)
        assert shown in json.dumps(fresh)
    assert printed_in(fresh) == printed_in(saved)


def outputs_of(notebook):
    cells = json.loads(notebook.read_text())["cells"]
    return [output for cell in cells for output in cell.get("outputs", [])]


def printed_in(outputs):
    return "".join("".join(each["text"]) for each in outputs if each.get("name") == "stdout")


def test_the_readmes_commands_run(tmp_path):
    link_project(tmp_path)
    (commands,) = [code for language, code, _ in steps_of("README.md") if language == "sh"]
    call("sh", "-ec", commands, cwd=tmp_path)
    assert len(pd.read_parquet(tmp_path / "build" / "scored")) == 12_000


@pytest.mark.skipif(not LOWEST, reason="No Python with the lowest versions")
def test_a_process_ends_cleanly_right_after_it_reads_a_model(tmp_path):
    C45Classifier().fit(mixed()).save(tmp_path / "model")
    program = (
        "import os, threading; from c45spark._storage import saved, spark_files; "
        "saved.read_saved(spark_files.files_at('model'), 'model'); "
        "print([each for each in os.listdir('/proc/self/task') "
        "if int(each) != threading.get_native_id()])"
    )
    quiet = {"OPENBLAS_NUM_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}
    # With no thread left, none can touch Python's objects while it exits.
    assert call(LOWEST, "-c", program, cwd=tmp_path, **quiet).stdout == "[]\n"
