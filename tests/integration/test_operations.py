import json
import os
import signal
import sys

import pytest
from support.processes import PROGRAMS, ROOT, call
from support.tables import mixed

from c45spark import C45Classifier, load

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


def test_the_notebook_runs_and_draws_the_tree(tmp_path):
    call("jupyter-execute", ROOT / "examples" / "tour.ipynb", f"--output={tmp_path / 'done'}")
    cells = json.loads((tmp_path / "done.ipynb").read_text())["cells"]
    outputs = json.dumps([cell.get("outputs") for cell in cells])
    for shown in ("<svg", "<details", "trainingRate", "late payments >", "EnsembleModel"):
        assert shown in outputs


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
