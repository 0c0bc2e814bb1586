import json
import os
import sys
import zipfile
from importlib.metadata import version

import pandas as pd
import pytest
from support.conformance import FOLDER, needs_sets
from support.processes import LOANS, ROOT, call, install_beside, new_environment, run_program

from c45spark import load

CLUSTER = ["--master", "local-cluster[1,1,1024]"]
TRAIN = [ROOT / "jobs" / "train.py", "--input", LOANS, "--label", "repaid", "--model", "model"]


@pytest.fixture
def empty_home(tmp_path):
    """Variables under which nothing may compile: not in another process, nor in one's own."""
    home = tmp_path / "home"
    home.mkdir()
    yield {"HOME": str(home), "NUMBA_CACHE_DIR": str(home), "NUMBA_DISABLE_JIT": "1"}
    assert [*home.rglob("*.lock"), *home.rglob("*.bin")] == []


def executor_settings(variables):
    return [f"spark.executorEnv.{name}={value}" for name, value in variables.items()]


def cluster_with(variables):
    return [*CLUSTER, *(f"--conf={each}" for each in executor_settings(variables))]


def test_a_wheel_has_machine_code_and_names_its_python_and_platform(wheel):
    assert sum(name.endswith(".bin") for name in zipfile.ZipFile(wheel).namelist()) == 4
    python = f"cp3{sys.version_info.minor}"
    assert wheel.name.endswith(f"-{python}-{python}-linux_{os.uname().machine}.whl")


@pytest.fixture(scope="module")
def source_zip(tmp_path_factory):
    """The wheel of a build that has no Numba."""
    folder = tmp_path_factory.mktemp("no-numba")
    python = new_environment(folder / "env", "hatchling")
    build = ["build", "--wheel", "--no-build-isolation", "--python", python, "-o", folder, ROOT]
    call(sys.executable, "-m", "uv", *build)
    [wheel] = folder.glob("*-py3-none-any.whl")
    assert not any(name.endswith(".bin") for name in zipfile.ZipFile(wheel).namelist())
    return wheel.rename(folder / "c45spark.zip")


@needs_sets
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_the_jobs_run_from_an_install_outside_the_checkout(tmp_path, wheel, empty_home, source):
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
        **empty_home,
    )
    assert "Saved to model" in trained.stdout
    assert "c45spark: reading the table" in trained.stderr
    assert " INFO " not in trained.stdout + trained.stderr
    call(
        "spark-submit",
        *CLUSTER,
        ROOT / "jobs" / "predict.py",
        *common,
        "--output",
        "scored",
        python=python,
        cwd=tmp_path,
        **empty_home,
    )
    scored = pd.read_parquet(tmp_path / "scored")
    assert (scored["class"] == scored.predictedLabel).mean() > 0.85


@pytest.mark.parametrize(
    ("variable", "spark_wanted"),
    [
        ("C45SPARK_PYTHON_3_12", "pyspark==3.5.0"),
        pytest.param("C45SPARK_PYTHON_3_12", "pyspark[connect]==3.5.*", marks=pytest.mark.slow),
        ("C45SPARK_NEWEST_PYTHON", "pyspark"),
    ],
)
def test_what_the_bounds_allow_starts(tmp_path, variable, spark_wanted):
    if variable not in os.environ:
        pytest.skip(f"{variable} names no Python")
    python = new_environment(tmp_path / "env", ROOT, spark_wanted, base=os.environ[variable])
    trained = call("spark-submit", *TRAIN, "--max-depth", 1, python=python, cwd=tmp_path)
    assert "Saved to model" in trained.stdout


def test_the_docs_install_line_over_the_packages_of_databricks_15_4(tmp_path, wheel):
    runtime = ["pyspark==3.5.0", "pandas==1.5.3", "numpy==1.23.5", "pyarrow==14.0.1"]
    python = new_environment(tmp_path / "env", *runtime)
    install_beside(python, wheel, "numpy<2", "pandas<3")
    flags = ["--max-depth", 1, "--test-fraction", 0.3, "--json"]
    trained = call("spark-submit", *TRAIN, *flags, python=python, cwd=tmp_path)
    assert json.loads(trained.stdout)["test"]["accuracy"] > 0.6


def test_a_local_command_avoids_loopback_tcp_whatever_the_temporary_folder(tmp_path):
    too_long_for_a_socket = tmp_path / ("long" * 30)
    too_long_for_a_socket.mkdir()
    assert run_program("sockets.py", tmp_path, TMPDIR=str(too_long_for_a_socket)) == "Unix sockets"


@pytest.fixture(scope="module")
def without_c45spark(tmp_path_factory):
    as_the_driver = (f"{name}=={version(name)}" for name in ("numba", "llvmlite", "numpy"))
    folder = tmp_path_factory.mktemp("bare") / "env"
    return new_environment(folder, *as_the_driver, "pandas", "pyarrow")


def on_executors(python):
    return {"PYSPARK_PYTHON": str(python), "PYSPARK_DRIVER_PYTHON": sys.executable}


def test_py_files_ships_the_code_and_the_error_says_so(tmp_path, empty_home, without_c45spark):
    settings = on_executors(without_c45spark)
    refused = call("spark-submit", *CLUSTER, *TRAIN, cwd=tmp_path, status=2, **settings)
    assert "lacks the package 'c45spark'" in refused.stderr
    assert "--py-files" in refused.stderr
    call("c45spark", "compile", "--zip", "c45spark.zip", cwd=tmp_path)
    settings |= empty_home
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


def test_the_driver_hands_its_code_to_executors(tmp_path, source_zip, empty_home, without_c45spark):
    submit = ["spark-submit", *cluster_with(empty_home), "--py-files", source_zip]
    call(*submit, *TRAIN, "--local-rows", 600, cwd=tmp_path, **on_executors(without_c45spark))
    assert load(tmp_path / "model").numLeaves > 3


@pytest.mark.slow
def test_it_does_so_through_spark_connect(tmp_path, source_zip, empty_home, without_c45spark):
    arguments = [source_zip, *executor_settings(empty_home)]
    said = run_program(
        "connect_py_files.py", tmp_path, *arguments, **on_executors(without_c45spark)
    )
    assert said == "400 predictions"
