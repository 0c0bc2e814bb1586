import signal
import sys
import time
from subprocess import PIPE

import psutil
import pytest
from support.processes import LOANS, environment, run_program

from c45spark._storage.spark_writes import run_write


@pytest.mark.parametrize("kind", ["classic", "connect"])
def test_an_interrupted_write_leaves_nothing(tmp_path, kind):
    assert run_program("interrupts.py", tmp_path, kind, 2) == "nothing was left"


def test_a_failed_write_returns_only_when_its_other_tasks_have_ended(spark, tmp_path):
    # A task that writes a bare range heeds no kill. The second one fails while the first goes on.
    rows = spark.range(0, 40_000_000, 1, 2).where("assert_true(id < 21000000, 'halfway') is null")
    with pytest.raises(Exception, match="halfway"):
        run_write(spark, lambda: rows.write.parquet(str(tmp_path / "rows")))
    running = spark.sparkContext._jsc.sc().taskScheduler().runningTasksByExecutors()
    assert running.apply("driver") == 0


def test_an_interrupt_while_the_jvm_starts_leaves_none_running(tmp_path):
    train = ["train", "--input", LOANS, "--label", "repaid", "--model", tmp_path / "model"]
    command = [sys.executable, "-m", "c45spark", *train, "--engine", "spark"]
    with psutil.Popen(command, stdout=PIPE, stderr=PIPE, env=environment()) as process:
        while not (launchers := process.children()):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
        _, running = psutil.wait_procs(launchers, 60)
        left = [each for each in running if each.status() != psutil.STATUS_ZOMBIE]
        for each in left:
            each.kill()
        assert not left
