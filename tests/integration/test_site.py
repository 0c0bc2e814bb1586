"""A site's settings, in its own files, win over a command's defaults."""

import json
import sys

import pytest
from support.processes import call

SETTINGS = """
import json, os
from c45spark._commands.job import Job

with Job({"table": "loans"}) as job:
    context = job.spark.sparkContext
    heap = context._jvm.Runtime.getRuntime().maxMemory() / 2**30
    found = dict(context.getConf().getAll())
    print(json.dumps(found | {"heap": heap, "python": context.pythonExec}))
"""


def settings_of_a_command(folder):
    said = call(
        sys.executable, "-c", SETTINGS, cwd=folder, SPARK_CONF_DIR=folder, PYSPARK_PYTHON=None
    )
    return json.loads(said.stdout)


def test_a_command_keeps_all_that_the_site_has_set(tmp_path):
    site = {
        "spark.master": "local-cluster[1,1,1024]",
        "spark.app.name": "of-the-site",
        "spark.driver.memory": "1g",
        "spark.pyspark.python": "/site/bin/python",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.log.level": "ERROR",
        "spark.python.unix.domain.socket.enabled": "false",
    }
    lines = (f"{key} {value}\n" for key, value in site.items())
    (tmp_path / "spark-defaults.conf").write_text("".join(lines))
    found = settings_of_a_command(tmp_path)
    assert {key: found[key] for key in site} == site
    assert (found["heap"], found["python"]) == (pytest.approx(1, 0.15), "/site/bin/python")


def test_its_defaults_fill_in_the_rest_but_keep_the_sites_log(tmp_path):
    (tmp_path / "log4j2.properties").write_text("rootLogger.level = warn\n")
    found = settings_of_a_command(tmp_path)
    assert (found["heap"], found["python"]) == (pytest.approx(4, 0.15), sys.executable)
    assert (found["spark.app.name"], found.get("spark.log.level")) == ("c45spark", None)
