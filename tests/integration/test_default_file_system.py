"""Every command where a bare path is not this machine's, as on a Hadoop cluster."""

import pandas as pd
import pytest
from support.processes import LOANS, run_program

from c45spark import load


@pytest.fixture
def cluster(tmp_path):
    """The variables that make /lake the folder `mounted`."""
    for name in ("conf", "mounted"):
        (tmp_path / name).mkdir()
    (tmp_path / "conf" / "spark-defaults.conf").write_text(
        "spark.hadoop.fs.defaultFS viewfs://lab/\n"
        f"spark.hadoop.fs.viewfs.mounttable.lab.link./lake {(tmp_path / 'mounted').as_uri()}\n"
        f"spark.sql.warehouse.dir {(tmp_path / 'warehouse').as_uri()}\n"
        "spark.sql.shuffle.partitions 2\n"
    )
    (tmp_path / "mounted" / "loans.csv").write_bytes(LOANS.read_bytes())
    return {"SPARK_CONF_DIR": str(tmp_path / "conf")}


@pytest.mark.slow
def test_every_command_finds_the_same_place(tmp_path, cluster):
    assert run_program("default_file_system.py", tmp_path, **cluster) == "nothing on this machine"
    lake = tmp_path / "mounted"
    assert len(pd.read_parquet(lake / "scored")) == 1000
    assert (lake / "tree.txt").read_text().strip() == load(lake / "model").toText()
    assert "<html" in (lake / "report.html").read_text()
    assert load(lake / "from-thread").toJSON() == load(lake / "model").toJSON()
    assert load(lake / "store").depth == 1
    assert list((lake / "scratch").iterdir()) == []
