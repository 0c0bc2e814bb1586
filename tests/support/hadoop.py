"""HDFS and YARN, from Hadoop's own jars, on a host of their own."""

import os
import shlex
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pyspark

from .hosts import Host

SERVER_JARS = os.environ.get("C45SPARK_HADOOP_JARS")
SPARK_JARS = Path(pyspark.__file__).parent / "jars"
_SERVERS = {
    "namenode": ("hdfs.server.namenode.NameNode", "NameNode RPC up"),
    "resourcemanager": ("yarn.server.resourcemanager.ResourceManager", "Transitioned to active"),
    "datanode": ("hdfs.server.datanode.DataNode", "successfully registered"),
    "nodemanager": ("yarn.server.nodemanager.NodeManager", "Registered with ResourceManager"),
}


def _settings(folder):
    return {
        "core-site.xml": {"fs.defaultFS": "hdfs://localhost:8020", "hadoop.tmp.dir": folder},
        "hdfs-site.xml": {"dfs.replication": 1, "dfs.namenode.safemode.extension": 0},
        "yarn-site.xml": {
            "yarn.resourcemanager.hostname": "localhost",
            "yarn.resourcemanager.am.max-attempts": 1,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
            "yarn.scheduler.minimum-allocation-mb": 256,
            "yarn.nodemanager.resource.memory-mb": 10240,
            "yarn.nodemanager.log-dirs": folder / "containers",
            # By default a node takes no work on a disk that is nine tenths full, however large.
            "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
            "yarn.nodemanager.vmem-check-enabled": "false",
        },
        "capacity-scheduler.xml": {
            "yarn.scheduler.capacity.root.queues": "analysts",
            "yarn.scheduler.capacity.root.analysts.capacity": 100,
            "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
        },
    }


class Hadoop:
    """`site` has the variables of a machine from which its users submit jobs."""

    def __init__(self, host, folder):
        self.host, self.folder, self.conf = host, folder, folder / "conf"
        self.site = {"HADOOP_CONF_DIR": self.conf, "SPARK_CONF_DIR": self.conf}
        path = f"{self.conf}:{SERVER_JARS}:{SPARK_JARS}/*"
        self._java = ["java", "-XX:TieredStopAtLevel=1", "-Xmx512m", "-cp", path]

    def start(self):
        (self.folder / "bin").mkdir()
        self.conf.mkdir()
        for name, settings in _settings(self.folder).items():
            _write_xml(self.conf / name, settings)
        # The jars have no scripts, and users' recipes call `hadoop fs`.
        shell = shlex.join([*self._java, "org.apache.hadoop.fs.FsShell"])
        (self.folder / "bin" / "hadoop").write_text(f'#!/bin/sh\nshift\nexec {shell} "$@"\n')
        (self.folder / "bin" / "hadoop").chmod(0o755)
        java = [*self._java, "--add-opens=java.base/java.lang=ALL-UNNAMED", "-Dlog4j2.level=INFO"]
        # With no native library, a node starts chmod for each file of an archive.
        java.append("-Djdk.lang.Process.launchMechanism=VFORK")
        self.host.call(*java, f"org.apache.hadoop.{_SERVERS['namenode'][0]}", "-format")
        for name, (server, _) in _SERVERS.items():
            self.host.start(name, *java, f"org.apache.hadoop.{server}", PYSPARK_PYTHON=None)
        for name, (_, ready) in _SERVERS.items():
            self.host.await_line(name, ready)

    def fs(self, *arguments, **options):
        return self.host.call(self.folder / "bin" / "hadoop", "fs", *arguments, **options).stdout

    def latest_logs(self):
        """Of the latest application's containers, in order. The first has its driver or master."""
        application = max((self.folder / "containers").iterdir())
        return [
            "".join(file.read_text() for file in sorted(container.glob("std*")))
            for container in sorted(application.iterdir())
        ]


@contextmanager
def running_hadoop(folder):
    with Host("localhost", folder) as host:
        hadoop = Hadoop(host, folder)
        hadoop.start()
        yield hadoop


def _write_xml(path, settings):
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.ElementTree(root).write(path)
