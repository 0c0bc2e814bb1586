"""A driver that does as its standard input says, and waits for a line in each phase of a fit."""

import io
import json
import logging
import sys
from contextlib import redirect_stderr, redirect_stdout

from pyspark.sql import SparkSession
from support.standalone import LEARNERS, fingerprint

from c45spark.cli import main


def say(**answer):
    print(json.dumps(answer), flush=True)


def wait_in_phase(record):
    if hasattr(record, "phase") and record.phase not in phases:
        phases.add(record.phase)
        say(phase=record.phase)
        input()
    return False


def fit(learner, path):
    phases.clear()
    logger.addFilter(wait_in_phase)
    model = LEARNERS[learner].fit(spark.read.parquet(path))
    logger.removeFilter(wait_in_phase)
    say(tree=fingerprint(model))


def command(line):
    with redirect_stderr(io.StringIO()) as errors, redirect_stdout(io.StringIO()):
        status = main(line.split())
    say(status=status, errors=errors.getvalue())


def executors():
    say(count=spark.sparkContext._jsc.sc().getExecutorIds().size())


spark, phases = SparkSession.builder.getOrCreate(), set()
logger = logging.getLogger("c45spark")
logger.setLevel(logging.INFO)
for request in sys.stdin:
    name, *arguments = json.loads(request)
    {"fit": fit, "command": command, "executors": executors}[name](*arguments)
