import pytest
from support.processes import run_program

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
