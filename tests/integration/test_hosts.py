"""A standalone cluster whose hosts share no disk but the input, and some of which fail."""

import signal
import time
from threading import Timer

import pandas as pd
import pytest
from support.feeds import month
from support.hosts import needs_root
from support.standalone import LEARNERS, Standalone, fingerprint

pytestmark = needs_root
ROWS = month(0, 30_000).assign(debt=lambda rows: rows.debt.where(rows.age % 9 > 0))


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "rows").mkdir()
    for part in range(4):
        ROWS.iloc[part::4].to_parquet(tmp_path / "rows" / f"{part}.parquet", index=False)
    return tmp_path / "rows"


def in_one_process(learner):
    return fingerprint(LEARNERS[learner].fit(ROWS))


def test_a_lost_host_changes_no_tree_and_an_output_must_be_shared(tmp_path, rows):
    LEARNERS["compact"].fit(ROWS).save(tmp_path / "model")
    predict = f"predict --model {tmp_path}/model --input {rows}"
    (tmp_path / "of_some").mkdir()
    with Standalone(tmp_path) as cluster:

        def replace_a_host(phase):
            if phase == "finishing small nodes":
                cluster.lose_worker()
                cluster.add_worker(private=[tmp_path / "of_some"])

        cluster.start().await_executors()
        assert cluster.fit("c45", rows, replace_a_host) == in_one_process("c45")
        assert [host.name for host in cluster.workers] == ["host3", "host4"]

        cluster.await_executors()
        for line in [
            f"{predict} --output {cluster.own}/scored",
            f"{predict} --output {tmp_path}/of_some/scored --partition-by region",
            f"{predict} --output-table scored",
            f"train --input {rows} --model {tmp_path}/new --scratch-dir {cluster.own}/scratch",
        ]:
            answer = cluster.ask("command", line)
            assert (answer["status"], "hosts do not share" in answer["errors"]) == (2, True), answer
        for host in (cluster.first, *cluster.workers):
            for folder in (cluster.own, tmp_path / "of_some"):
                assert list(host.file(folder).rglob("part-*")) == []

        assert cluster.ask("command", f"{predict} --output {tmp_path}/scored")["status"] == 0
        assert len(pd.read_parquet(tmp_path / "scored")) == len(ROWS)


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_host_that_vanishes_in_any_phase_changes_no_tree(tmp_path, rows, learner):
    """It is cut off while the phase runs. A new one takes its place."""
    losses = {}
    with Standalone(tmp_path) as cluster:

        def replace_a_host():
            cluster.lose_worker(silently=True)
            cluster.add_worker()

        def soon(phase):
            for earlier in losses.values():
                earlier.join()
            cluster.workers[-1].await_line("worker", "Launch command")
            losses[phase] = Timer(0.5, replace_a_host)
            losses[phase].start()

        cluster.start().await_executors()
        tree = cluster.fit(learner, rows, soon)
        for loss in losses.values():
            loss.join()
    print(f"Lost a host in: {', '.join(losses)}")
    assert tree == in_one_process(learner)
    assert len(losses) >= 4


@pytest.mark.slow
def test_speculation_changes_no_tree(tmp_path, rows):
    eager = {"": "true", ".multiplier": 0.1, ".quantile": 0.1, ".minTaskRuntime": "1ms"}
    settings = {f"spark.speculation{name}": value for name, value in eager.items()}
    settings |= {"spark.speculation.efficiency.enabled": "false"}
    with Standalone(tmp_path, settings) as cluster:
        cluster.start().await_executors()
        for learner in LEARNERS:
            assert cluster.fit(learner, rows) == in_one_process(learner)
    assert "another attempt succeeded" in (tmp_path / "driver.log").read_text()


@pytest.mark.slow
def test_executors_that_are_given_back_between_phases_change_no_tree(tmp_path, rows):
    short = ("executorIdleTimeout", "cachedExecutorIdleTimeout", "shuffleTracking.timeout")
    settings = {f"spark.dynamicAllocation.{name}": "2s" for name in short}
    settings |= {"spark.dynamicAllocation.enabled": "true", "spark.executor.cores": 1}
    with Standalone(tmp_path, settings) as cluster:

        def await_none(phase):
            if phase in ("growing level 1", "finishing small nodes"):
                while any(host.running("ExecutorBackend") for host in cluster.workers):
                    time.sleep(0.5)

        assert cluster.start().fit("c45", rows, await_none) == in_one_process("c45")
    assert (tmp_path / "host1-master.log").read_text().count("Launching executor") >= 3


@pytest.mark.slow
def test_a_decommissioned_worker_changes_no_tree(tmp_path, rows):
    settings = {"spark.decommission.enabled": "true", "spark.storage.decommission.enabled": "true"}
    with Standalone(tmp_path, settings) as cluster:

        def decommission(phase):
            if phase == "growing level 1":
                [worker] = cluster.workers[0].running("worker.Worker")
                worker.send_signal(signal.SIGPWR)
                cluster.workers[0].await_line("worker", "finished with state")

        cluster.start().await_executors()
        assert cluster.fit("c45", rows, decommission) == in_one_process("c45")
    assert "Decommissioning worker" in (tmp_path / "host1-master.log").read_text()
