import json
import os
import socket
import subprocess
import time

import pytest
from support.processes import free_ports, run_program

WEED, PYTHON = (os.environ.get(f"C45SPARK_{name}") for name in ("WEED", "LOWEST_PYTHON"))


@pytest.fixture
def endpoint(tmp_path):
    """A SeaweedFS server of our own on the loopback address, with the bucket `models`."""
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    user = {
        "name": "t",
        "credentials": [{"accessKey": "k", "secretKey": "s"}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    command = [WEED, "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1"]
    command += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=64",
    ]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                        break
                time.sleep(0.5)
            master = f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
            create = b"s3.bucket.create -name models"
            subprocess.run([WEED, "shell", master], input=create, check=True, timeout=60)
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()


@pytest.mark.skipif(not (WEED and PYTHON), reason="No SeaweedFS, or no Python with Spark 3.5")
def test_models_stores_and_predictions_on_s3(tmp_path, endpoint):
    offline = {"AWS_EC2_METADATA_DISABLED": "true"}
    assert (
        run_program("s3.py", tmp_path, endpoint, python=PYTHON, **offline)
        == "depth 2, 1000 predictions"
    )
