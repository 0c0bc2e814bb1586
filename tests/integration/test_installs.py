import os
import sys

import pandas as pd
import pytest
from support.conformance import FOLDER, needs_sets
from support.processes import LOANS, ROOT, call, run_program

from c45spark import load

CLUSTER = ["--master", "local-cluster[1,1,1024]"]
TRAIN = [ROOT / "jobs" / "train.py", "--input", LOANS, "--label", "repaid", "--model", "model"]


def new_environment(folder, *packages, base=sys.executable):
    python = folder / "bin" / "python"
    call(sys.executable, "-m", "uv", "venv", "--python", base, folder)
    call(sys.executable, "-m", "uv", "pip", "install", "--python", python, *packages)
    return python


@needs_sets
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_jobs_run_from_an_install_outside_the_checkout(tmp_path, wheel, source):
    python = new_environment(
        tmp_path / "env", wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    )
    common = ["--input", FOLDER / "adult" / "data.csv", "--model", "model"]
    trained = call(
        "spark-submit",
        ROOT / "jobs" / "train.py",
        *common,
        "--label",
        "class",
        python=python,
        cwd=tmp_path,
    )
    assert "Saved to model" in trained.stdout
    assert "c45spark: reading the table" in trained.stderr
    assert " INFO " not in trained.stdout + trained.stderr
    call(
        "spark-submit",
        "--properties-file",
        ROOT / "conf" / "spark-defaults.conf",
        ROOT / "jobs" / "predict.py",
        *common,
        "--output",
        "scored",
        python=python,
        cwd=tmp_path,
    )
    scored = pd.read_parquet(tmp_path / "scored")
    assert (scored["class"] == scored.predictedLabel).mean() > 0.85


@pytest.mark.parametrize(
    ("variable", "spark_wanted"),
    [
        ("C45SPARK_PYTHON_3_12", "pyspark==3.5.0"),
        ("C45SPARK_PYTHON_3_12", "pyspark[connect]==3.5.*"),
        ("C45SPARK_NEWEST_PYTHON", "pyspark"),
    ],
)
def test_what_the_bounds_allow_starts(tmp_path, wheel, variable, spark_wanted):
    if variable not in os.environ:
        pytest.skip(f"{variable} names no Python")
    python = new_environment(tmp_path / "env", wheel, spark_wanted, base=os.environ[variable])
    trained = call("spark-submit", *TRAIN, "--max-depth", 1, python=python, cwd=tmp_path)
    assert "Saved to model" in trained.stdout


def test_a_local_command_avoids_loopback_tcp_whatever_the_temporary_folder(tmp_path):
    too_long_for_a_socket = tmp_path / ("long" * 30)
    too_long_for_a_socket.mkdir()
    assert run_program("sockets.py", tmp_path, TMPDIR=str(too_long_for_a_socket)) == "Unix sockets"


@pytest.fixture(scope="module")
def without_c45spark(tmp_path_factory):
    return new_environment(tmp_path_factory.mktemp("bare") / "env", "numba", "pandas", "pyarrow")


def on_executors(python):
    return {"PYSPARK_PYTHON": str(python), "PYSPARK_DRIVER_PYTHON": sys.executable}


def test_py_files_ships_the_code_and_the_error_says_so(tmp_path, wheel, without_c45spark):
    settings = on_executors(without_c45spark)
    refused = call("spark-submit", *CLUSTER, *TRAIN, cwd=tmp_path, status=2, **settings)
    assert "lacks the package 'c45spark'" in refused.stderr
    assert "--py-files" in refused.stderr
    (tmp_path / "c45spark.zip").write_bytes(wheel.read_bytes())
    call("spark-submit", *CLUSTER, "--py-files", "c45spark.zip", *TRAIN, cwd=tmp_path, **settings)
    predict = [
        ROOT / "jobs" / "predict.py",
        "--input",
        LOANS,
        "--model",
        "model",
        "--output",
        "scored",
        "--path-col",
        "why",
    ]
    call("spark-submit", *CLUSTER, "--py-files", "c45spark.zip", *predict, cwd=tmp_path, **settings)
    scored = pd.read_parquet(tmp_path / "scored")
    assert (scored.repaid == scored.predictedLabel).mean() > 0.8


def test_archives_ships_a_packed_environment(tmp_path, wheel):
    python = new_environment(tmp_path / "env", "numba", "pandas", "pyarrow")
    call(sys.executable, "-m", "uv", "pip", "install", "--python", python, "--no-deps", wheel)
    call(
        "venv-pack",
        "--prefix",
        tmp_path / "env",
        "--output",
        tmp_path / "env.tar.gz",
        "--compress-level",
        0,
    )
    (tmp_path / "env").rename(tmp_path / "gone")
    call(
        "spark-submit",
        *CLUSTER,
        "--archives",
        "env.tar.gz#packed",
        *TRAIN,
        cwd=tmp_path,
        **on_executors("./packed/bin/python"),
    )
    assert load(tmp_path / "model").numLeaves > 3
