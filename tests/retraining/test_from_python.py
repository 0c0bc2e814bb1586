"""A run needs no command line."""

import pyarrow as pa
from support.feeds import month

from c45spark import C45Classifier, Store
from c45spark._files.typed import Input
from c45spark._retraining.run import run_once
from c45spark._retraining.settings import Feed, RunSettings
from c45spark._storage.local_files import LocalFiles
from c45spark._storage.store import StoreFolder


def test_a_run_takes_a_learner_a_table_and_settings(tmp_path):
    store = StoreFolder(LocalFiles(), str(tmp_path))
    rows = Input(pa.Table.from_pandas(month(0, 600)), "label")
    feed = Feed(learner=lambda _: C45Classifier(maxDepth=2), rows=lambda _: rows)
    first = run_once(store, feed, RunSettings(run_id="a"))
    second = run_once(store, feed, RunSettings(run_id="b", gates={"min_accuracy": 0.99}))
    assert "below min_accuracy" in second["reason"]
    assert Store(tmp_path).current == first["version"]
