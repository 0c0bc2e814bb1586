"""No foreign file changes and a model always loads, whatever fails or races."""

import json
import random
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from support import local

from c45spark import InputError, load
from c45spark._ml.loading import load_from
from c45spark._ml.persistence import save
from c45spark._storage.ledger import History
from c45spark._storage.local_files import LocalFiles
from c45spark._storage.store import StoreFolder

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
PART = "part-00000-0a1b2c3d-0000-4000-8000-0123456789ab-c000.csv"
FOREIGN = [
    ".git/HEAD",
    ".env",
    "_notes.txt",
    "rows.csv",
    "metadata/labels.json",
    "metadata/dictionary.xlsx",
    "metadata/part-00000",
    f"metadata/{PART}",
    "data/train.parquet",
    f"data/{'a' * 32}/notes.txt",
    f"data/{'a' * 32}/nodes/mine.parquet",
    PART,
]


@pytest.fixture(scope="module")
def models():
    return [local.chain_model(depth) for depth in range(1, 5)]


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('{"class": "mine"}\n')


def assert_unchanged(folder, names):
    assert [(folder / name).read_text() for name in names] == ['{"class": "mine"}\n'] * len(names)


class Turns:
    """Runs threads one file operation at a time in a random order, and fails one operation."""

    def __init__(self, chance, failing_step, before_step=lambda: None):
        self.chance, self.steps_left, self.before_step = chance, failing_step, before_step
        self.parked, self.turn = [], threading.Semaphore(0)

    def files(self):
        files = LocalFiles()
        for name in ("names", "read", "create", "move", "remove"):
            setattr(files, name, self._in_turn(getattr(files, name)))
        return files

    def _in_turn(self, operation):
        def call(*arguments):
            self.parked.append(gate := threading.Semaphore(0))
            self.turn.release()
            gate.acquire()
            self.steps_left -= 1
            if self.steps_left == 0:
                if self.chance.random() < 0.5:  # It took effect, and the answer was lost.
                    operation(*arguments)
                raise OSError("injected")
            return operation(*arguments)

        return call

    def run(self, jobs):
        """Each job's exception, or None."""
        errors = [None] * len(jobs)

        def work(index):
            try:
                jobs[index](self.files())
            except Exception as error:
                errors[index] = error
            self.turn.release()

        for index in range(len(jobs)):
            threading.Thread(target=work, args=(index,), daemon=True).start()
            self.turn.acquire()
        while self.parked:
            self.before_step()
            self.parked.pop(self.chance.randrange(len(self.parked))).release()
            self.turn.acquire()
        assert all(isinstance(error, OSError | InputError | None) for error in errors), errors
        return errors


@pytest.mark.parametrize("seed", range(150))
def test_saves_that_race_and_fail(models, tmp_path, seed):
    chance, path = random.Random(seed), str(tmp_path)
    has_old, overwrite = chance.random() < 0.7, chance.random() < 0.8
    if has_old:
        save(models[0], LocalFiles(), path, False)
    early, late = (chance.sample(FOREIGN, chance.choice([0, 0, 0, 2])) for _ in range(2))
    plant(tmp_path, early)
    late = (
        late
        + [f"{table.relative_to(tmp_path)}/notes" for table in tmp_path.glob("data/*/nodes")][
            : len(late)
        ]
    )
    writers, arrivals = models[1 : chance.randint(2, 4)], list(late)

    def arrive():
        if arrivals and chance.random() < 0.05:
            plant(tmp_path, [arrivals.pop()])

    jobs = [lambda files, model=model: save(model, files, path, overwrite) for model in writers]
    errors = Turns(chance, chance.randint(1, 120), arrive).run(jobs)
    assert_unchanged(tmp_path, early + late[len(arrivals) :])
    if early or (has_old and not overwrite):
        assert None not in errors
    if not overwrite:
        assert errors.count(None) <= 1
    if has_old or None in errors:
        new = {model.depth for model in writers}
        assert load(path).depth in (new if None in errors else new | {1})


@pytest.mark.parametrize("seed", range(20))
def test_a_reader_and_two_writers_all_succeed_and_leave_one_generation(models, tmp_path, seed):
    path = str(tmp_path)
    save(models[0], LocalFiles(), path, False)
    jobs = [lambda files, model=model: save(model, files, path, True) for model in models[1:3]]
    errors = Turns(random.Random(seed), 0).run([*jobs, lambda files: load_from(files, path)])
    assert errors == [None] * 3
    assert len(list(tmp_path.glob("*/*"))) == 2


def test_a_model_is_ours_whatever_the_platform_names_its_parts(models, tmp_path):
    save(models[0], LocalFiles(), str(tmp_path), False)
    for part in list(tmp_path.rglob("part-*")):
        part.rename(part.with_name(f"part-00000-tid-71-0a1b2c3d-9-1-c000{part.suffix}"))
        part.with_name("_committed_71").touch()
    assert load(tmp_path).depth == 1
    save(models[1], LocalFiles(), str(tmp_path), True)
    assert (load(tmp_path).depth, list(tmp_path.rglob("*tid*"))) == (2, [])


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_refusal_names_what_is_in_the_way(models, tmp_path, name, overwrite):
    plant(tmp_path, [name])
    with pytest.raises(InputError, match=f"holds {name}, which is not a model"):
        save(models[0], LocalFiles(), str(tmp_path), overwrite)


def test_a_model_of_format_1_is_replaced_even_if_damaged(models, tmp_path):
    for name, is_damaged in (("tree", False), ("rules", True)):
        folder = shutil.copytree(FIXTURES / name, tmp_path / name)
        if is_damaged:
            next(folder.glob("metadata/*")).write_text("{")
        save(models[0], LocalFiles(), str(folder), True)
        assert (load(folder).depth, len(list(folder.glob("metadata/*")))) == (1, 1)


def test_a_store_discards_only_its_own_attempts(models, tmp_path):
    store, notes = (
        StoreFolder(LocalFiles(), str(tmp_path)),
        ["a-backup/report.json", "a-00000001/notes"],
    )
    for version in ("a-00000000", "a-00000001", "a-00000002"):
        save(models[0], store.files, store.model_path(version), False)
        store.write_report(version, {})
    plant(tmp_path / "versions", notes)
    history = History()
    history.add({"command": "retrain", "action": "promoted", "version": "a-00000002"})
    store.discard_attempts("a-00000002", history)
    assert_unchanged(tmp_path / "versions", notes)
    assert store.files.walk(f"{tmp_path}/versions/a-00000001") == ["notes"]
    assert not (tmp_path / "versions" / "a-00000000").exists()
    assert load(store.model_path("a-00000002")).depth == 1


@pytest.mark.parametrize("key", ["action", "version", "storeVersion", "the whole file", None])
def test_a_damaged_ledger_names_the_entry(tmp_path, key):
    entry = shutil.copytree(FIXTURES / "store", tmp_path / "store") / "ledger" / "00000002.json"
    content = json.loads(entry.read_text())
    entry.unlink()
    with suppress(KeyError):
        del content[key]
    if key:
        entry.write_text("[1]" if " " in key else json.dumps(content))
    with pytest.raises(InputError, match=r"damaged: ledger/00000002\.json"):
        load(tmp_path / "store")
