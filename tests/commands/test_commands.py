import json
import shutil
import uuid
from pathlib import Path

import pandas as pd
import pytest
from support.credit import loans
from support.tables import mixed, written_csv

from c45spark import load
from c45spark._commands.arguments import parse
from c45spark._storage.prediction_tables import PredictionTable

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def files(tmp_path, model):
    mixed().to_csv(tmp_path / "rows.csv", index=False)
    mixed().to_parquet(tmp_path / "rows.parquet")
    model.save(str(tmp_path / "saved"))


def test_train_gives_the_librarys_tree_and_says_how_it_read(run, engine, model):
    printed = run("train --input @rows.csv --label label --weight-col weight --model @new").out
    assert any(
        line.split()[:4] == ["colour", "text", "categorical,", "4"] for line in printed.splitlines()
    )
    assert model.toText() in run("show --model @new").out


def test_train_reports_on_a_share_and_over_folds(run, tmp_path):
    report = json.loads(
        run("train --input @rows.parquet --model @new --test-fraction 0.25 --folds 2 --json").out
    )
    trained_on = load(tmp_path / "new").nodes().weight[0]
    assert report["test"]["rows"] + trained_on == 400
    assert report["crossValidation"]["rows"] == trained_on
    assert 0.5 < report["crossValidation"]["accuracy"] < 0.9


def test_the_label_param_is_a_flag_and_a_key_like_any_other(tmp_path):
    (tmp_path / "c.toml").write_text('label_col = "x"')
    for words in (["--label-col", "x"], ["--config", str(tmp_path / "c.toml")]):
        assert parse(["rank", *words])[1]["label"] == "x"


def test_flags_win_over_the_config_file(run, tmp_path):
    (tmp_path / "c.toml").write_text(
        'algorithm = "cart-regression"\nlabel = "x"\nmax_depth = 5\n'
        "[params]\nmin_instances_per_node = 9\n"
    )
    run(
        "train --config @c.toml --input @rows.parquet --model @new "
        "--max-depth 2 --exclude-cols size,weight"
    )
    model = load(tmp_path / "new")
    assert (model.depth, model.getMinInstancesPerNode(), model.featureNames) == (
        2,
        9,
        ["count", "colour", "label"],
    )
    assert set(json.loads(run("evaluate --model @new --input @rows.csv --json").out)) == {
        "rows",
        "weightCol",
        "rmse",
        "mae",
        "r2",
    }


def test_predict_keeps_columns_guards_formulas_and_overwrites_only_when_told(
    run, engine, model, tmp_path
):
    rows = mixed().assign(**{"=note": "=1+1", "delta": "-5"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    line = "predict --model @saved --input @rows.csv --output @out.csv"
    run(line)
    scored = written_csv(tmp_path / "out.csv")
    assert list(scored)[6:] == [
        "'=note",
        "delta",
        "prediction",
        "predictedLabel",
        "probability_low",
        "probability_mid",
        "probability_top",
    ]
    assert (set(scored["'=note"]), set(scored.delta)) == ({"'=1+1"}, {-5})
    assert scored.probability_top.tolist() == pytest.approx(model.predictProba(rows)[:, 2])
    assert "--overwrite" in run(line, status=2).err
    run(line, "--overwrite", "--raw-csv")
    assert set(written_csv(tmp_path / "out.csv")["=note"]) == {"=1+1"}


@pytest.mark.integration
def test_catalog_tables_in_and_out(run, spark, table, model):
    table.write.mode("overwrite").saveAsTable("inputs")
    assert "nowhere" in run("train --table nowhere --model @new", status=2).err
    run("predict --model @saved --table inputs --output-table outputs --path-col why --overwrite")
    right = spark.table("outputs").where("label = predictedLabel and why is not null").count()
    report = json.loads(run("evaluate --model @saved --table inputs --json --weight-col=").out)
    assert (report["rows"], report["accuracy"]) == (400, right / 400)
    assert "actual \\ predicted" in run("evaluate --model @saved --table inputs").out


def test_export_and_rank(run, model, tmp_path):
    assert run(
        "export --model @saved --to sql --dialect duckdb --table t"
    ).out.strip() == model.toSQL("t", "duckdb")
    assert run("export --model @saved --to dot --depth 1").out == model.toDot(1)
    run("export --model @saved --to rules --output @rules.csv")
    guarded = model.rules().conditions.str.replace("^-", "'-", regex=True)
    assert pd.read_csv(tmp_path / "rules.csv").conditions.tolist() == guarded.tolist()
    assert run("rank --input @rows.parquet").out.splitlines()[2].startswith("x ")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --input @rows.csv", "needs --model"),
        ("train --input @rows.csv --model @new --max-dept 3", "Did you mean --max-depth?"),
        (
            "train --input @rows.csv --model @new --max-depth deep",
            "maxDepth must be a whole number",
        ),
        (
            "train --input @rows.csv --model @new --algorithm rules --max-leaves 3",
            "--max-leaves does not apply",
        ),
        ("train --input @rows.csv --model @saved", "--overwrite"),
        ("train --input @nowhere.csv --model @new", "nowhere.csv"),
        ("train --input @rows.csv --format parquet --model @new", "Cannot read"),
        ("train --input @rows.parquet --model @new --label lable", "Did you mean 'label'?"),
        ("train --input @rows.parquet --model @new --where nope>1", "--where"),
        ("train --config @camel.toml", "unknown key maxDepth. Did you mean max_depth?"),
        ("show --model @saved --max-depth 2", "Did you mean --depth?"),
        ("train --config @typo.toml", "unknown key max_dept. Did you mean max_depth?"),
        (
            "predict --model @saved --input @rows.csv --output @ --overwrite",
            "would replace the input",
        ),
        ("show --model @nowhere", "no saved model"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(run, engine, tmp_path, line, message):
    (tmp_path / "typo.toml").write_text("max_dept = 3")
    (tmp_path / "camel.toml").write_text("maxDepth = 3")
    result = run(line, status=2)
    assert message in result.err
    assert (result.out, len(result.err.splitlines())) == ("", 1)


@pytest.mark.integration
def test_credentials_reach_no_message_model_or_report(run, spark, tmp_path):
    failed = run(
        "train --format jdbc --model @new "
        "--option url=jdbc:derby:none;password=hunter22 --option dbtable=t",
        status=2,
    )
    worked = run(
        "retrain --input @rows.parquet --store @store --run-id a --json --option password=hunter22"
    )
    written = b"".join(path.read_bytes() for path in (tmp_path / "store").rglob("*.json"))
    assert "hunter22" not in failed.err + worked.out + worked.err + written.decode()


@pytest.mark.parametrize(
    ("line", "expected"),
    [("train --model @new", "Saved to"), ("retrain --store @store --run-id a", "Promoted")],
)
def test_the_example_configs_work(run, line, expected):
    config = ROOT / "conf" / f"{line.split()[0]}.toml"
    assert expected in run(line, "--config", config, "--input", ROOT / "examples" / "loans.csv").out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --input @rows.csv --model @mine", "holds jan.csv"),
        ("train --input @mine/jan.csv --model @saved/data", "not a model"),
        ("predict --model @saved --input @rows.csv --output @mine", "holds jan.csv"),
        ("predict --model @saved --input @rows.csv --output @table", "not a prediction"),
        ("predict --model @saved --input @mi*/*.csv --output @mine", "replace the input"),
        ("predict --model @saved --input @ --output @mine", "replace the input"),
        ("predict --model @saved --input @rows.csv --output @saved/data", "part of the model"),
        ("predict --model @saved --input @rows.csv --output @rows.parquet", "is a file"),
        ("predict --model @saved --input @rows.csv --output @json", "not a prediction"),
        ("predict --model @saved --input @rows.csv --output @parquet", "not a prediction"),
        ("report --model @saved --input @rows.csv --output @rows.csv", "replace the input"),
        ("report --model @saved --input @rows.csv --output @link.csv", "replace the input"),
        ("report --model @saved --input @mine --output @mine/jan.csv", "replace the input"),
        ("export --model @saved --to text --config @c.toml --output @c.toml", "the config file"),
        ("export --model @saved --to text --output @saved/metadata/x", "part of the model"),
        ("export --model @saved --to text --output @other/data/x", "part of the model"),
        ("export --model @saved --to text --output @store/ledger/00000001.json", "of a store"),
        ("export --model @saved --to text --output @mine", "is a folder"),
    ],
)
def test_overwrite_never_touches_a_users_files(run, tmp_path, line, message):
    for name in ("mine/jan.csv", f"table/part-00000-{uuid.uuid4()}-c000.csv"):
        (tmp_path / name).parent.mkdir()
        mixed().assign(prediction=1).to_csv(tmp_path / name)
    for kind in ("json", "parquet"):
        (tmp_path / kind).mkdir()
    (tmp_path / "json" / f"part-00000-{uuid.uuid4()}-c000.json").touch()
    scored = mixed().assign(prediction=1.0)
    scored.to_parquet(tmp_path / "parquet" / f"part-00000-{uuid.uuid4()}-c000.snappy.parquet")
    (tmp_path / "c.toml").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "rows.csv")
    shutil.copytree(tmp_path / "saved", tmp_path / "other")
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-2" / "store", tmp_path / "store")
    before = contents(tmp_path)
    assert message in run(line, "--overwrite", status=2).err
    assert contents(tmp_path) == before


@pytest.mark.integration
def test_overwrite_never_replaces_a_users_table(run, spark):
    spark.range(3).selectExpr("id", "1.0 as prediction").write.saveAsTable("mine")
    line = "predict --model @saved --input @rows.parquet --output-table mine --overwrite"
    assert "not a prediction" in run(line, status=2).err
    assert spark.table("mine").count() == 3
    spark.sql("ALTER TABLE mine SET TBLPROPERTIES ('c45spark.content' = 'predictions')")
    for _ in range(2):
        run(line)
    assert spark.table("mine").count() == 400
    assert not [table for table in spark.catalog.listTables() if "c45spark" in table.name]
    again = "predict --model @saved --table mine --output-table mine --overwrite"
    assert "is the input" in run(again, status=2).err


@pytest.mark.integration
def test_a_failed_write_leaves_a_catalog_table_whole(spark):
    table = PredictionTable(spark, "kept", [])
    table.replace(spark.range(3), "parquet", {})
    with pytest.raises(Exception, match="halfway"):
        table.replace(spark.range(5).where("assert_true(id < 4, 'halfway') is null"), "parquet", {})
    assert (table.exists(), spark.table("kept").count()) == (True, 3)


def test_an_export_replaces_the_named_file_and_keeps_its_permissions(run, model, tmp_path):
    target, line = tmp_path / "notes.txt", "export --model @saved --to text --output @notes.txt"
    target.write_text("mine")
    target.chmod(0o640)
    assert "--overwrite" in run(line, status=2).err
    run(line, "--overwrite")
    assert (target.read_text(), target.stat().st_mode & 0o777) == (model.toText() + "\n", 0o640)


@pytest.mark.parametrize("kind", ["text", "dot", "svg", "html", "json", "sql", "rules"])
def test_an_export_replaces_an_export(run, tmp_path, rule_model, regression_model, kind):
    rule_model.save(tmp_path / "rules")
    regression_model.save(tmp_path / "means")
    for name in ("saved", "rules", "means", "saved"):
        run(f"export --model @{name} --to {kind} --output @view --overwrite")
    assert (tmp_path / "view").read_text().strip() == run(
        f"export --model @saved --to {kind}"
    ).out.strip()


def test_unseen_values_and_labels_are_named(run, engine, tmp_path):
    mixed().replace({"red": "Red"}).to_parquet(tmp_path / "shout.parquet")
    for command in ("predict --output @out", "evaluate"):
        line = f"{command} --model @saved --input @shout.parquet"
        assert "--handle-invalid" in run(f"{line} --handle-invalid error", status=2).err
        said = run(f"{line} --handle-invalid keep").err
        assert (
            "of the values in 'colour' are unseen: training had none like 'Red' (near 'red')"
            in said
        )
    mixed().assign(label="top!").to_parquet(tmp_path / "dotted.parquet")
    said = run("evaluate --json --model @saved --input @dotted.parquet", status=2).err
    assert "Every label in 'label' is unseen: training had none like 'top!' (near 'top')" in said


def test_percent_encoded_arguments_are_decoded(run, model, tmp_path):
    (tmp_path / "saved").rename(tmp_path / "`a b`")
    assert model.toText() in run("show --model @%60a%20b%60 --percent-encoded").out


def test_train_chooses_from_a_grid(run, tmp_path):
    line = (
        "train --input @rows.parquet --model @new --folds 2 --metric auc --test-fraction 0.2 --json"
    )
    report = json.loads(run(line, "--grid", '{"maxLeaves": [1, 9]}').out)
    assert report["tuning"]["bestParams"] == {"maxLeaves": 9}
    assert report["tuning"]["results"][0] == {"maxLeaves": 1, "mean": 0.5, "std": 0, "leaves": 1}
    assert report["test"]["rows"] + load(tmp_path / "new").nodes().weight[0] == 400


def test_a_compact_tree_from_flags_to_pictures_reasons_and_a_report(run, engine, tmp_path):
    loans(600).to_parquet(tmp_path / "loans.parquet")
    train = "train --input @loans.parquet --label bad --model @new --algorithm cart --max-depth 2"
    run(
        train,
        "--missing-rule",
        "learned",
        "--positive-class",
        "yes",
        "--monotone",
        '{"income": -1}',
    )
    assert load(tmp_path / "new").getMissing() == "learned"
    for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
        run(f"export --model @new --to {kind} --output @picture --overwrite")
        assert (tmp_path / "picture").read_bytes().startswith(start)
    run("predict --model @new --input @loans.parquet --output @out.csv --reasons-col why")
    assert written_csv(tmp_path / "out.csv").why.str.contains("grade").any()
    run("report --model @new --input @loans.parquet --output @picture --overwrite")
    assert (
        "As income rises, the rate of rows where bad is yes never rises."
        in (tmp_path / "picture").read_text()
    )


@pytest.mark.parametrize(
    "flags", ["--algorithm boosted --trials 3", "--algorithm forest --num-trees 3"]
)
def test_an_ensemble_through_every_command(run, tmp_path, flags):
    assert "3 trees" in run(f"train --input @rows.csv --model @new {flags}").out
    model = load(tmp_path / "new")
    run("predict --model @new --input @rows.csv --output @out.csv")
    assert (
        written_csv(tmp_path / "out.csv").predictedLabel.tolist() == model.predict(mixed()).tolist()
    )
    assert model.trees[2].toText() in run("show --model @new --tree 2").out
    assert "--tree" in run("export --model @new --to svg", status=2).err
    for line in (
        "export --to sql",
        "export --to html",
        "export --to json",
        "report --input @rows.csv",
    ):
        run(f"{line} --model @new --output @view --overwrite")
    for run_id in "ab":
        printed = run(f"retrain --input @rows.csv --store @store --run-id {run_id} {flags}").out
    assert printed.startswith("Promoted")
