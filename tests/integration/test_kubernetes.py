"""The pod that the real spark-submit asks for, from a server that only takes note of it."""

import json
import shlex
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from support.airflow import AIRFLOWS, example_config, needs_airflow, run_month, set_up
from support.processes import ROOT, call, recipe

from c45spark._commands.arguments import parse


class Api(BaseHTTPRequestHandler):
    """It refuses each pod, so that the submission ends there."""

    def do_POST(self):
        self.server.pods.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.pods, server.master = [], f"k8s://http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def job_in(pod):
    """The command and its options, as the driver would read them."""
    [container] = pod["spec"]["containers"]
    assert (container["image"], pod["spec"]["serviceAccountName"]) == ("IMAGE", "spark")
    [place] = (index for index, word in enumerate(container["args"]) if word.endswith(".py"))
    script, *flags = container["args"][place:]
    assert (ROOT / script.removeprefix("local:///opt/c45spark/")).exists()
    return parse([script.rpartition("/")[2].removesuffix(".py"), *flags])


def test_the_recipe(api):
    line = recipe("spark-submit --master k8s").replace("k8s://https://HOST:PORT", api.master)
    call(*shlex.split(line), status=1)
    command, options = job_in(*api.pods)
    assert (command, options["model"]) == ("train", "s3a://models/loans")


@needs_airflow
def test_the_dag_uploads_the_jobs_config(api, tmp_path, monkeypatch):
    config = example_config("s3a://loans", "Kubernetes").replace("# jobs =", "jobs =")
    config = config.replace("s3a://models/uploads", (tmp_path / "uploads").as_uri())
    settings = set_up(AIRFLOWS[0], tmp_path, config, {"host": api.master})
    _, log = run_month(AIRFLOWS[0], tmp_path, 1, **settings)
    assert api.pods, log[-6000:]
    [uploaded] = tmp_path.glob("uploads/*/job.toml")
    monkeypatch.chdir(uploaded.parent)  # Spark copies it to the driver's working folder.
    command, options = job_in(*api.pods)
    assert (command, options["store"], options["label"]) == (
        "retrain",
        "s3a://loans/store",
        "repaid",
    )
    assert options["where"].startswith("`applied` >= timestamp '2026-01-01")
