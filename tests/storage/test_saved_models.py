import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from packaging.version import Version
from support.credit import loans
from support.processes import ROOT
from support.tables import mixed, shape_of

from c45spark import (
    C45Classifier,
    C45Warning,
    CARTRegressor,
    CompactTreeClassifier,
    InputError,
    RuleSetModel,
    __version__,
    load,
)
from c45spark._ml.persistence import save
from c45spark._storage.saved import FORMAT_VERSION
from c45spark._storage.spark_files import HadoopFiles, files_at
from c45spark._storage.store import StoreFolder
from c45spark._text.conventions import Conventions

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture
def saved(model, tmp_path):
    model.save(str(tmp_path / "model"))
    return tmp_path / "model"


@pytest.mark.parametrize("name", ["fitted", "rule_model", "regression_model"])
def test_a_model_comes_back_whole(request, name, tmp_path):
    model = request.getfixturevalue(name)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (type(loaded), loaded.uid, loaded.toJSON(), loaded.explainParams()) == (
        type(model),
        model.uid,
        model.toJSON(),
        model.explainParams(),
    )
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".json", ".parquet"}


def test_an_estimator_keeps_its_params(tmp_path):
    C45Classifier(classWeights={1: 5}, scratchDir="s3a://key:secret@bucket").save(
        str(tmp_path / "it")
    )
    loaded = C45Classifier.load(str(tmp_path / "it"))
    assert (loaded.getClassWeights(), loaded.getScratchDir()) == ({1: 5}, None)


@pytest.mark.parametrize("name", ["tree", "rules", "regression", "store"])
def test_format_version_1_still_opens(name):
    model, expected = load(FIXTURES / name), json.loads((FIXTURES / "expected.json").read_text())
    rows = pd.DataFrame(expected["rows"])
    scores = model.predict(rows) if name == "regression" else model.predictProba(rows)
    np.testing.assert_allclose(scores, expected[name]["scores"])
    assert len(model.rules()) == expected[name]["rules"]


@pytest.mark.parametrize("name", ["tree", "rules", "forest"])
def test_an_older_model_of_32_bit_floats_keeps_its_answers(name, tmp_path):
    folder = FIXTURES.with_name("format-2") / "floats"
    expected = json.loads((folder / "expected.json").read_text())
    rows = pd.DataFrame({"dose": expected["doses"]})
    load(folder / name).save(tmp_path)
    for model in (load(folder / name), load(tmp_path)):
        for table in (rows, rows.astype("float32")):
            np.testing.assert_allclose(model.predictProba(table), expected[name])
        assert model.drift(rows).set_index("feature").psi["dose"] == pytest.approx(expected["psi"])


def test_an_older_model_opens_with_its_rare_values_and_is_saved_without(tmp_path):
    model = load(FIXTURES.with_name("format-2") / "floats" / "tree")
    assert "Person-7" in model._fitted.schema.features[1].categories
    model.save(tmp_path)
    assert "Person-" not in model.toJSON() + next(tmp_path.glob("metadata/*")).read_text()


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("name", ["compact", "rules", "forest", "store"])
def test_later_formats_still_open(name, version):
    folder = FIXTURES.with_name(f"format-{version}")
    model, expected = load(folder / name), json.loads((folder / "expected.json").read_text())
    rows = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predictProba(rows), expected[name]["scores"])
    np.testing.assert_allclose(model.drift(rows).psi, expected[name]["psi"])
    assert (
        getattr(model, "trees", [model])[-1].rules().conditions.tolist()
        == expected[name]["conditions"]
    )
    assert model.predict(rows).tolist() == expected[name]["labels"]


@pytest.mark.parametrize("name", ["rates", "ranges", "effects", "steered"])
def test_a_saved_model_of_each_other_target_or_with_edits_still_opens(name):
    folder = FIXTURES.with_name("format-4") / "targets"
    assert load(folder / name).toText() == (folder / f"{name}.txt").read_text()


@pytest.mark.parametrize("path", sorted(FIXTURES.parent.glob("format-*/*/metadata")))
def test_an_older_model_is_refitted_and_steered(path):
    model = load(path.parent)
    rows = mixed(seed=5) if "format-1" in str(path) else loans(seed=5).assign(clerk="c1")
    labelled = rows.dropna(subset=model.getLabelCol())
    refitted = model.refit(rows)
    assert refitted._fitted.origin.rows == len(labelled)
    assert refitted.drift(labelled).psi.max() < 0.02
    assert refitted.compare(model, rows).moves.rows.sum() > 0
    if hasattr(model, "trees"):
        assert refitted.outOfBagError is not None
    elif hasattr(model, "nodes"):
        assert not model.nodes().forced.any()
        assert refitted.nodes().feature.tolist() == model.nodes().feature.tolist()
        learner = {"compact": CompactTreeClassifier, "tree": C45Classifier}.get(
            path.parent.name, CARTRegressor
        )
        params = {param.name: value for param, value in model.extractParamMap().items()}
        fresh = learner(**params | {"featureCols": model.featureNames}).fit(rows)
        assert shape_of(model.prune(node=0).grow(rows)) == shape_of(fresh)


FAULTS = FIXTURES.with_name("format-3") / "faults"


@pytest.mark.parametrize("name", ["raised", "boosted"])
def test_a_tree_that_was_saved_with_wrong_depths_is_repaired(name):
    model, rows, module = load(FAULTS / name), loans(200), {}
    assert {tree.nodes().depth[0] for tree in getattr(model, "trees", [model])} == {0}
    exec(model.toPython(), module)
    assert list(map(module["predict"], rows.to_dict("records"))) == model.predict(rows).tolist()
    assert model.refit(rows).numNodes == model.numNodes


def test_a_leaf_that_was_saved_with_a_wrong_class_is_repaired():
    model = load(FAULTS / "tied")
    assert model.rules().prediction.tolist() == [model.predict({"kind": "b"})] * 2


def test_an_older_model_heeds_the_missing_code_of_its_training_file():
    rows = pd.DataFrame({"x": [-999, -998]})
    assert load(FAULTS / "coded").predict(rows).tolist() == ["ok", "bad"]


def metadata_of(folder):
    return json.loads(next(folder.glob("metadata/*")).read_text())


def test_a_param_that_release_0_1_saved_without_effect_is_not_reported(tmp_path):
    folder = shutil.copytree(FIXTURES / "tree", tmp_path / "tree")
    costs = '"costMatrix": [[0, 1, 1], [1, 0, 1], [9, 9, 0]]'
    edit_metadata(folder, '"paramMap": {', f'"paramMap": {{{costs}, ')
    with pytest.warns(C45Warning, match="costMatrix.*never applied"):
        loaded = load(folder)
    assert (loaded.getCostMatrix(), loaded.toJSON()) == (None, load(FIXTURES / "tree").toJSON())


def layout_of(folder):
    """The names that a release must know in order to read the folder."""

    def keys_of(value):
        if isinstance(value, dict):
            return {key: keys_of(item) for key, item in value.items()}
        return keys_of(value[0]) if isinstance(value, list) and value else None

    header = metadata_of(folder)["model"]
    header["reading"] = header["reading"] and dict.fromkeys(header["reading"])
    tables = {path.parent.name: pq.read_schema(path) for path in folder.glob("data/*/*/*")}
    return sorted(metadata_of(folder)), keys_of(header), tables


@pytest.mark.parametrize(
    "name", ["compact", "rules", "forest", "targets/rates", "targets/ranges", "targets/effects"]
)
def test_what_is_saved_changes_only_with_the_formats_number(name, tmp_path):
    fixture = FIXTURES.with_name(f"format-{FORMAT_VERSION}") / name
    load(fixture).save(tmp_path)
    assert layout_of(tmp_path) == layout_of(fixture)
    if reading := metadata_of(fixture)["model"]["reading"]:
        assert reading.keys() == vars(Conventions()).keys()


def test_a_new_format_comes_with_a_new_version():
    def release_of(number):
        fixture = FIXTURES.with_name(f"format-{number}") / "rules"
        return Version(metadata_of(fixture)["c45sparkVersion"])

    assert release_of(FORMAT_VERSION - 1) < release_of(FORMAT_VERSION) <= Version(__version__)
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_a_later_releases_param_matters_only_if_it_is_set(saved, model):
    edit_metadata(saved, '"defaultParamMap": {', '"defaultParamMap": {"newParam": 3, ')
    edit_metadata(saved, '"paramMap": {', '"paramMap": {"newParam": 3, ')
    assert load(saved).toJSON() == model.toJSON()
    edit_metadata(saved, '"paramMap": {"newParam": 3', '"paramMap": {"newParam": 4')
    with pytest.raises(InputError, match=r"sets newParam.*Upgrade c45spark"):
        load(saved)


@pytest.mark.parametrize("known", ['"fractional"', '"c45spark.TreeClassificationModel"'])
def test_a_later_releases_value_or_class_asks_for_an_upgrade(saved, known):
    edit_metadata(saved, known, '"c45spark.later"')
    with pytest.raises(InputError, match="damaged"):
        load(saved)
    edit_metadata(saved, f'"c45sparkVersion": "{__version__}"', '"c45sparkVersion": "0.100.0"')
    with pytest.raises(InputError, match=r"newer release.*Upgrade c45spark"):
        load(saved)


def edit_metadata(folder, old, new):
    [path] = (folder / "metadata").iterdir()
    path.write_text(path.read_text().replace(old, new))


def nodes_file(folder):
    return next(folder.glob("data/*/nodes/*"))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda m: edit_metadata(m, '"formatVersion": ', '"formatVersion": 9'), "newer.*Upgrade"),
        (lambda m: edit_metadata(m, "}", ""), "damaged"),
        (lambda m: edit_metadata(m, '"blue", ', ""), "checksum"),
        (lambda m: nodes_file(m).unlink(), "damaged"),
        (lambda m: nodes_file(m).write_bytes(nodes_file(m).read_bytes()[:-20]), "damaged"),
        (lambda m: pq.write_table(pq.read_table(nodes_file(m))[:-1], nodes_file(m)), "checksum"),
        (lambda m: m.rename(m.with_name("moved")), "no saved model"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(saved, harm, message):
    harm(saved)
    with pytest.raises(InputError, match=message):
        load(saved)


def test_overwriting_is_asked_for_and_all_or_nothing(saved, model, rule_model):
    with pytest.raises(InputError, match="already exists"):
        rule_model.save(str(saved))
    broken = model.prune(maxLeaves=2)
    broken.uid = object()  # fails once the tables are written
    with pytest.raises(TypeError):
        broken.write().overwrite().save(str(saved))
    assert load(saved).toJSON() == model.toJSON()
    with pytest.raises(InputError, match="not a RuleSetModel"):
        RuleSetModel.load(str(saved))
    rule_model.write().overwrite().save(str(saved))
    assert load(saved).toJSON() == rule_model.toJSON()
    assert len(list(saved.glob("*/*"))) == 2


def test_other_files_are_never_overwritten(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a model"):
        model.write().overwrite().save(str(tmp_path))
    assert (tmp_path / "notes.txt").exists()


def test_any_hadoop_file_system_holds_models(spark, model, rule_model, tmp_path):
    spark.conf.set("fs.viewfs.mounttable.test.link./models", tmp_path.as_uri())
    path = "viewfs://test/models/one"
    assert isinstance(files_at(path), HadoopFiles)
    rule_model.save(path)
    model.write().overwrite().save(path)
    assert load(path).toJSON() == model.toJSON()
    assert files_at(path).create(f"{path}/note", b"first")
    assert not files_at(path).create(f"{path}/note", b"second")


class FalseRename:
    """A Hadoop file system whose rename reports a failure in some folders, as Azure's may."""

    def __init__(self, system, folder, takes_effect):
        self._system, self._folder, self._takes_effect = system, folder, takes_effect

    def __getattr__(self, name):
        return getattr(self._system, name)

    def rename(self, source, target):
        fails = self._folder in target.toString()
        return (
            (self._takes_effect or not fails) and self._system.rename(source, target) and not fails
        )


@pytest.mark.parametrize("folder", ["/metadata/", "/nodes/", "/ledger/"])
@pytest.mark.parametrize("takes_effect", [False, True])
def test_after_a_false_rename_the_target_decides(spark, saved, model, folder, takes_effect):
    system = spark._jvm.org.apache.hadoop.fs.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    files = HadoopFiles(FalseRename(system.getRaw(), folder, takes_effect), spark._jvm)
    store = StoreFolder(files, str(saved.parent / "store"))
    with nullcontext() if takes_effect else pytest.raises(OSError, match="refused the rename"):
        save(model.prune(maxLeaves=1), files, str(saved), True)
        assert store.append(store.history(), {"action": "promoted", "version": "a", "runId": "a"})
    replaced = takes_effect or folder == "/ledger/"
    assert load(saved).numLeaves == (1 if replaced else model.numLeaves)
    assert len(store.history().entries) == takes_effect


def test_an_empty_table_with_no_row_group_loads_as_spark_writes_it(tmp_path):
    model = C45Classifier().fit(
        pd.DataFrame({"x": np.arange(20) % 10, "label": np.arange(20) % 10 > 4})
    )
    model.save(tmp_path / "model")
    [routes] = tmp_path.glob("model/data/*/routes/*.parquet")
    pq.ParquetWriter(routes, pq.read_schema(routes)).close()
    assert load(tmp_path / "model").toJSON() == model.toJSON()
