"""A store's current version changes while a retrain is under way."""

import pytest
from support.feeds import month

from c45spark import Store
from c45spark._retraining import run as deciding


@pytest.fixture
def store(retrain, tmp_path):
    """Its versions have the depths 1 and 2, and the second is current."""
    for depth in (1, 2):
        retrain(month(0, 600), f"r{depth}", f"--max-depth {depth}")
    return Store(tmp_path / "store")


@pytest.fixture(params=["CandidateModel", "judge"])
def meanwhile(request, monkeypatch):
    """Has something happen once: when the next run has trained, or has judged, its candidate."""
    step = getattr(deciding, request.param)

    def arrange(change):
        def step_and_change(*arguments):
            monkeypatch.setattr(deciding, request.param, step)
            result = step(*arguments)
            change()
            return result

        monkeypatch.setattr(deciding, request.param, step_and_change)

    return arrange


@pytest.mark.parametrize("flags", ["--refit", "--refit --start-from @store"])
@pytest.mark.parametrize("command", ["rollback", "promote"])
def test_a_refit_keeps_the_tests_that_are_now_current(retrain, store, meanwhile, command, flags):
    first = store.history().version[0]
    meanwhile(lambda: getattr(store, command)(first))
    report = retrain(month(1, 600), "refit", flags)
    assert (report["promoted"], report["comparedWith"]) == (True, first)
    assert store.load().rules().conditions.tolist() == store.load(first).rules().conditions.tolist()


def test_a_refit_does_not_undo_another_retrain(retrain, store, meanwhile):
    meanwhile(lambda: retrain(month(1, 600), "new", "--max-depth 3"))
    assert retrain(month(1, 600), "refit", "--refit")["promoted"]
    assert store.load().depth == 3


def test_a_start_from_another_store_follows_that_store(retrain, store, meanwhile, tmp_path):
    meanwhile(store.rollback)
    retrain(month(1, 600), "grown", "--start-from @store --store @other")
    assert Store(tmp_path / "other").load().depth == 1  # It grows within that version's maxDepth.


def test_a_new_fit_keeps_to_the_holdout_that_is_now_current(retrain, store, meanwhile):
    rows = month(1).reset_index(names="id")
    keyed = retrain(rows, "keyed", "--holdout-key id --max-depth 2")
    assert keyed["promoted"]
    store.rollback()
    meanwhile(lambda: store.promote(keyed["version"]))
    raced = retrain(rows, "new", "--exclude-cols id --max-depth 0")
    assert raced["metrics"] == retrain(rows, "later", "--exclude-cols id --max-depth 0")["metrics"]


def test_a_retry_repeats_its_decision_after_a_rollback(retrain, store):
    decided = retrain(month(1, 600), "refit", "--refit --max-depth 2")
    store.rollback(to=store.history().version[0])
    assert retrain(month(1, 600), "refit", "--refit --max-depth 2")["version"] == decided["version"]
