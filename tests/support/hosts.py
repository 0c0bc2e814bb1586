"""Hosts on one machine. Each has its own network, name, processes and private folders."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from .processes import call, environment

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make namespaces")
_NAMESPACES = ("--net", "--mount", "--uts", "--pid")


class Host:
    """Its servers cannot be reached from outside, so they may take their usual ports."""

    def __init__(self, name, logs, private=()):
        self.name, self.logs = name, Path(logs)
        # It waits on a pipe, so the host also ends if the tests are killed.
        first_process = ["bash", "-c", "echo up; read"]
        self._outside = subprocess.Popen(
            ["unshare", *_NAMESPACES, "--mount-proc", "--kill-child", *first_process],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._outside.stdout.readline() == b"up\n"
        [self._first] = psutil.Process(self._outside.pid).children()
        self.pid, self._servers = self._first.pid, []
        self.call("hostname", name)
        self.call("ip", "link", "set", "lo", "up")
        for folder in private:
            self.call("mount", "-t", "tmpfs", "private", folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def entering(self, cwd=None):
        """The start of a command that is to run on this host."""
        return ["nsenter", f"--target={self.pid}", *_NAMESPACES, f"--wdns={cwd or '/'}"]

    def call(self, *command, cwd=None, **options):
        return call(*self.entering(cwd), *command, **options)

    def start(self, name, *command, cwd=None, **variables):
        with (self.logs / f"{self.name}-{name}.log").open("w") as log:
            server = subprocess.Popen(
                list(map(str, [*self.entering(cwd), *command])),
                env=environment(**variables),
                stdout=log,
                stderr=log,
            )
        self._servers.append(server)
        return server

    def await_line(self, name, text):
        log, deadline = self.logs / f"{self.name}-{name}.log", time.monotonic() + 180
        while text not in log.read_text():
            assert time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.2)

    def running(self, word):
        """The processes below the host's servers that have the word in their command."""
        found = []
        for server in self._servers:
            for process in psutil.Process(server.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if word in " ".join(process.cmdline()):
                        found.append(process)
        return found

    def file(self, path):
        """Where this process finds a path of the host."""
        return Path(f"/proc/{self.pid}/root{path}")

    def kill(self):
        """Every process of the host ends at once, and its private folders are gone."""
        if self._outside.poll() is None:
            self._first.send_signal(signal.SIGKILL)
        for server in self._servers:
            server.wait()
        self._outside.wait()


class Network:
    """A bridge on the first host. The others are called host2, host3 and so on."""

    def __init__(self, first, folder):
        self._first, self._names = first, folder / "hosts"
        lines = (f"{self._address(number)} host{number}\n" for number in range(1, 100))
        self._names.write_text("127.0.0.1 localhost\n" + "".join(lines))
        first.call("ip", "link", "add", "eth0", "type", "bridge")
        self._set_up(first)

    def join(self, host):
        ends = [host.name, "netns", self._first.pid, "type", "veth"]
        call("ip", "link", "add", *ends, "peer", "eth0", "netns", host.pid)
        self._first.call("ip", "link", "set", host.name, "master", "eth0", "up")
        self._set_up(host)

    def cut_off(self, host):
        """No packet then tells the others that it has gone."""
        self._first.call("ip", "link", "set", host.name, "down")

    def _set_up(self, host):
        address = self._address(host.name.removeprefix("host"))
        host.call("ip", "address", "add", f"{address}/24", "dev", "eth0")
        host.call("ip", "link", "set", "eth0", "up")
        host.call("mount", "--bind", self._names, "/etc/hosts")

    def _address(self, number):
        return f"10.45.0.{number}"
