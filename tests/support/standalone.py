"""A standalone Spark cluster. Its master and driver have one host, and each worker another."""

import hashlib
import json
import subprocess
import time
from contextlib import ExitStack

from c45spark import BoostedC45Classifier, C45Classifier, CompactTreeClassifier

from .hosts import Host, Network
from .processes import PROGRAMS, ROOT, environment

LEARNERS = {
    "c45": C45Classifier(localRows=6000, maxBins=32),
    "compact": CompactTreeClassifier(maxLeaves=4),
    "boosted": BoostedC45Classifier(trials=2, localRows=12_000, maxBins=32),
}
MASTER = "spark://host1:7077"
# Spark's own limits would wait minutes for a host that has gone.
_SETTINGS = {
    "spark.network.timeout": "20s",
    "spark.network.timeoutInterval": "2s",
    "spark.executor.heartbeatInterval": "2s",
    "spark.shuffle.io.maxRetries": "0",
    "spark.executor.memory": "512m",
    "spark.executor.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.enabled": "false",
}


def fingerprint(model):
    return hashlib.sha256(model.toJSON().encode()).hexdigest()


class Standalone(ExitStack):
    """Each host has a folder `own` that no other sees, and works in it."""

    def __init__(self, folder, settings=None):
        super().__init__()
        self.folder, self.own, self.workers = folder, folder / "own", []
        self.own.mkdir()
        lines = (f"{key} {value}\n" for key, value in (_SETTINGS | (settings or {})).items())
        (folder / "spark-defaults.conf").write_text(f"spark.master {MASTER}\n{''.join(lines)}")
        self._variables = {
            "SPARK_CONF_DIR": folder,
            "SPARK_LOCAL_IP": None,
            "SPARK_LOCAL_DIRS": self.own,
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.worker.timeout=20",
            "PYTHONPATH": ROOT / "tests",
        }
        self._hosts = 0

    def start(self):
        self.first = self._new_host()
        self.network = Network(self.first, self.folder)
        self.first.start("master", "spark-class", _daemon("master.Master"), **self._variables)
        self.first.await_line("master", "I have been elected leader")
        self.add_worker()
        self.add_worker()
        self._driver = subprocess.Popen(
            [*self.first.entering(self.own), "python", PROGRAMS / "driver.py"],
            env=environment(**self._variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.enter_context((self.folder / "driver.log").open("w")),
            text=True,
        )
        return self

    def add_worker(self, private=()):
        host = self._new_host(*private)
        self.network.join(host)
        options = ["--cores", 1, "--memory", "1g", "--work-dir", self.own]
        worker = ["spark-class", _daemon("worker.Worker"), *options, MASTER]
        host.start("worker", *worker, cwd=self.own, **self._variables)
        self.workers.append(host)

    def lose_worker(self, silently=False):
        """The oldest one."""
        host = self.workers.pop(0)
        if silently:
            self.network.cut_off(host)
        host.kill()

    def await_executors(self):
        for _ in range(300):
            if self.ask("executors")["count"] == len(self.workers):
                return
            time.sleep(0.5)
        raise TimeoutError("Not every worker has an executor.")

    def fit(self, learner, path, in_phase=lambda phase: None):
        """The tree's fingerprint. The fit waits for `in_phase` as each phase begins."""
        answer = self.ask("fit", learner, str(path))
        while "phase" in answer:
            in_phase(answer["phase"])
            answer = self.ask()
        return answer["tree"]

    def ask(self, *request):
        print(json.dumps(request), file=self._driver.stdin, flush=True)
        answer = self._driver.stdout.readline()
        assert answer, (self.folder / "driver.log").read_text()[-6000:]
        return json.loads(answer)

    def _new_host(self, *private):
        self._hosts += 1
        return self.enter_context(Host(f"host{self._hosts}", self.folder, [self.own, *private]))


def _daemon(name):
    return f"org.apache.spark.deploy.{name}"
