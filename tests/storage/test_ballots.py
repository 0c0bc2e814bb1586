"""Writers agree on a file, also where nothing keeps one from replacing another's."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

from c45spark._storage.ballots import create_once
from c45spark._storage.local_files import LocalFiles, local_path


class Turns:
    """Lets one writer after another take a step, in a seeded order."""

    def __init__(self, seed, writers):
        self._random, self._left, self._waiting = random.Random(seed), set(writers), set()
        self._turn, self._changed = None, threading.Condition()

    def wait(self, writer):
        with self._changed:
            self._waiting.add(writer)
            self._choose()
            assert self._changed.wait_for(lambda: self._turn == writer, timeout=60)
            self._turn = None

    def leave(self, writer):
        with self._changed:
            self._left.remove(writer)
            self._choose()

    def _choose(self):
        if self._waiting and self._waiting == self._left:
            self._turn = self._random.choice(sorted(self._waiting))
            self._waiting.remove(self._turn)
            self._changed.notify_all()


class Bucket(LocalFiles):
    """As on S3, a new file is a look and then a write, which replaces whatever came in between."""

    def __init__(self, turns, writer, steps):
        self._turns, self._writer, self._steps_left = turns, writer, steps

    def _step(self):
        self._turns.wait(self._writer)
        self._steps_left -= 1
        if self._steps_left < 0:
            raise KeyboardInterrupt

    def names(self, folder):
        self._step()
        return super().names(folder)

    def exists(self, path):
        self._step()
        return super().exists(path)

    def read(self, path):
        """As on S3, a file that goes between the look and the read is not simply missing."""
        was_there = self.exists(path)
        self._step()
        if was_there and not local_path(path).exists():
            raise OSError(f"{path} has changed.")
        return super().read(path)

    def remove(self, path):
        self._step()
        super().remove(path)

    def create(self, path, content):
        if self.exists(path):
            return False
        self._step()
        local_path(path).write_bytes(content)
        return True


def race(seed, folder, create):
    """Of three writers, of which one is killed: what those that finished take the file to be."""
    writers = [b"a", b"b", b"killed"]
    turns = Turns(seed, writers)

    def write(content):
        files = Bucket(turns, content, seed % 14 if content == b"killed" else 10_000)
        try:
            has_won = create(files, str(folder), "1.json", content)
            return content if has_won else (folder / "1.json").read_bytes()
        except KeyboardInterrupt:
            return None
        finally:
            turns.leave(content)

    folder.mkdir()
    with ThreadPoolExecutor(len(writers)) as pool:
        return set(pool.map(write, writers)) - {None}


def test_every_writer_sees_the_same_content(tmp_path):
    winners = set()
    for seed in range(100):
        folder = tmp_path / str(seed)
        [content] = race(seed, folder, create_once)
        assert (folder / "1.json").read_bytes() == content
        winners.add(content)
        assert create_once(LocalFiles(), str(folder), "2.json", b"next")
        assert sorted(path.name for path in folder.iterdir()) == ["1.json", "2.json"]
    assert winners == {b"a", b"b", b"killed"}


def test_without_ballots_the_same_race_loses_a_write(tmp_path):
    def create(files, folder, name, content):
        return files.create(f"{folder}/{name}", content)

    assert any(len(race(seed, tmp_path / str(seed), create)) > 1 for seed in range(20))
