"""Spark Connect, with a server in a process of its own."""

import subprocess
import sys
from importlib.metadata import version
from typing import NamedTuple

import pandas as pd
import pytest
from support.processes import (
    LOANS,
    PROGRAMS,
    ROOT,
    call,
    environment,
    free_ports,
    install_beside,
    new_environment,
    run_program,
)

from c45spark import load


class Server(NamedTuple):
    folder: object
    plain: str
    serverless: str


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("server"), free_ports(1)
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, PROGRAMS / "connect_server.py", str(port)],
            cwd=folder,
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process,
    ):
        other_port = int(process.stdout.readline())
        yield Server(folder, f"sc://127.0.0.1:{port}", f"sc://127.0.0.1:{other_port}")


@pytest.fixture(scope="module")
def client(tmp_path_factory, wheel):
    """A Python with no JVM and no py4j."""
    folder = tmp_path_factory.mktemp("client") / "env"
    python = new_environment(folder, f"pyspark-client=={version('pyspark')}")
    install_beside(python, wheel)
    call(python, "-c", "import py4j", status=1)
    return python


def test_fitting_tuning_and_saving(server, tmp_path):
    assert run_program("connect.py", tmp_path, SPARK_REMOTE=server.plain) == "best depth 3"


def test_the_commands_with_only_a_client_on_a_serverless_platform(server, client, tmp_path):
    mine, loans = server.folder / "mine", pd.read_csv(LOANS)
    for month, rows in loans.groupby(loans.applied.str[5:7].astype(int)):
        (mine / "text" / f"month={month}").mkdir(parents=True)
        rows.to_csv(mine / "text" / f"month={month}" / "rows.csv", index=False)
    loans.assign(**{"to-do": loans.index % 2}).to_parquet(mine / "rows.parquet")

    def run(line, status=0, remote=server.serverless):
        job, *flags = line.replace("@", f"{mine}/").split()
        script = ROOT / "jobs" / f"{job}.py"
        command = [script] if script.exists() else ["-m", "c45spark", job]
        return call(client, *command, *flags, status=status, cwd=tmp_path, SPARK_REMOTE=remote)

    learn = "--label repaid --exclude-cols loan_id,applied --max-depth 2"
    run(f"train --input @text {learn} --model @model --scratch-dir @scratch")
    assert load(mine / "model").toText() in run("show --model @model", remote=None).stdout
    run("predict --input @rows.parquet --model @model --output-table scores --partition-by to-do")
    for own in (server.folder / "spark-warehouse" / "scores", "./spark-warehouse/scores/"):
        again = f"predict --input {own} --model @model --output-table scores --partition-by to-do"
        assert "is the input" in run(f"{again} --overwrite", 2).stderr
    assert len(pd.read_parquet(server.folder / "spark-warehouse" / "scores")) == len(loans)
    refusals = (server.folder / "log").read_text()
    assert "CONFIG_NOT_AVAILABLE" in refusals
    assert "PERMISSION_DENIED" in refusals

    refused = run(f"retrain --input @rows.parquet {learn} --store @store --run-id 1", 2).stderr
    assert "Spark Connect cannot write" in refused
    assert "reading the table" not in refused
    assert not (mine / "store").exists()
    assert "SPARK_REMOTE" in run(f"train --input @text {learn} --model @other", 2, None).stderr
