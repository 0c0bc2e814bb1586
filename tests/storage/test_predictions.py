"""Whole predictions survive, wherever a run that replaces them is stopped."""

import itertools
from contextlib import suppress

import pytest

from c45spark import InputError
from c45spark._storage.local_files import LocalFiles
from c45spark._storage.partitioned_predictions import PartitionedFolder
from c45spark._storage.predictions import PredictionFolder


class Stopping(LocalFiles):
    """Stops at one change: once, as Ctrl-C does, or for good, as a kill does."""

    def __init__(self, step, is_kill, can_exchange):
        self.steps_left, self._is_kill = step, is_kill
        for name in ("create", "move", "remove", "make_folder", "exchange"):
            setattr(self, name, self._counted(getattr(self, name)))
        if not can_exchange:
            self.exchange = lambda *_: False

    def _counted(self, change):
        def call(*arguments, **options):
            self.steps_left -= 1
            if self.steps_left == 0 or (self._is_kill and self.steps_left < 0):
                raise KeyboardInterrupt
            return change(*arguments, **options)

        return call


def predict(files, path, text, meanwhile=lambda: None):
    def write(draft):
        for number in range(2):
            files.add(f"{draft}/part-{number}-{text}.csv", text.encode())
        meanwhile()

    folder = PredictionFolder(files, str(path))
    folder.exists()
    folder.replace(write)


def rows(path):
    return [part.read_text() for part in path.glob("part-*")]


@pytest.mark.parametrize("can_exchange", [True, False])
@pytest.mark.parametrize("is_kill", [False, True])
def test_a_run_stopped_at_each_step(tmp_path, is_kill, can_exchange):
    for step in itertools.count(1):
        path, files = tmp_path / str(step) / "out", Stopping(step, is_kill, can_exchange)
        predict(LocalFiles(), path, "old")
        with suppress(KeyboardInterrupt):
            predict(files, path, "new")
        if is_kill and not can_exchange:  # Between two renames, the next run has to finish.
            assert len(rows(path)) == 2 or not (path / "_SUCCESS").exists()
            assert PredictionFolder(LocalFiles(), str(path)).exists()
        assert rows(path) in (["old"] * 2, ["new"] * 2), step
        assert (path / "_SUCCESS").exists()
        predict(LocalFiles(), path, "next")
        assert (rows(path), list(path.parent.iterdir())) == (["next"] * 2, [path])
        if files.steps_left > 0:
            break
    assert step > 11


def test_an_interrupt_just_after_the_first_file_leaves_nothing(tmp_path):
    class Interrupted(LocalFiles):
        def add(self, path, content):
            super().add(path, content)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        predict(Interrupted(), tmp_path / "out", "new")
    assert not list(tmp_path.iterdir())


def test_a_file_that_arrives_during_the_run_is_kept(tmp_path):
    path = tmp_path / "out"
    predict(LocalFiles(), path, "old")
    with pytest.raises(InputError, match=r"holds notes\.txt"):
        predict(LocalFiles(), path, "new", (path / "notes.txt").touch)
    assert (rows(path), (path / "notes.txt").exists()) == (["old"] * 2, True)


def test_the_folder_keeps_its_permissions_and_may_be_the_current_one(tmp_path, monkeypatch):
    path = tmp_path / "out"
    predict(LocalFiles(), path, "old")
    path.chmod(0o750)
    predict(LocalFiles(), path, "new")
    monkeypatch.chdir(path)
    predict(LocalFiles(), ".", "next")
    assert (rows(path), path.stat().st_mode & 0o777) == (["next"] * 2, 0o750)
    assert len(list(path.iterdir())) == 4


def predict_months(files, path, text, months, meanwhile=lambda: None):
    def write(draft):
        for month, number in itertools.product(months, range(2)):
            files.add(f"{draft}/month={month}/part-{number}-{text}.csv", text.encode())
        meanwhile()

    folder = PartitionedFolder(files, str(path), ["month"], "csv")
    folder.exists()
    folder.replace(write)


@pytest.mark.integration
def test_a_partitioned_run_killed_at_each_step_leaves_each_partition_whole(tmp_path):
    for step in itertools.count(1):
        path, files = tmp_path / str(step), Stopping(step, is_kill=True, can_exchange=True)
        predict_months(LocalFiles(), path, "old", [1, 2, 3])
        with suppress(KeyboardInterrupt):
            predict_months(files, path, "new", [2, 3])
        found = [rows(path / f"month={month}") for month in (1, 2, 3)]
        assert found[0] == ["old"] * 2
        assert all(each in (["old"] * 2, ["new"] * 2) for each in found)
        assert found[1] == found[2] or not (path / "_SUCCESS").exists()
        predict_months(LocalFiles(), path, "next", [2, 3])
        assert (
            sorted(part.read_text() for part in path.rglob("part-*")) == ["next"] * 4 + ["old"] * 2
        )
        if files.steps_left > 0:
            break
    assert step > 30


def test_runs_on_other_partitions_leave_each_other_alone(tmp_path):
    predict_months(
        LocalFiles(), tmp_path, "a", [1], lambda: predict_months(LocalFiles(), tmp_path, "b", [2])
    )
    assert (rows(tmp_path / "month=1"), rows(tmp_path / "month=2")) == (["a"] * 2, ["b"] * 2)
