"""A real Dask scheduler and workers on loopback, started as an administrator would start them."""

import json
import os
import subprocess
import sys

import psutil
from distributed import Client

from processes import wait_until

_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class DaskCluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        file = folder / "scheduler.json"
        self._scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def add_worker(self, threads=1, **variables):
        known = set(self.client.nthreads())
        self.workers.append(self._start("dask_worker", self.address, "--no-nanny", "--nthreads", threads, **variables))
        wait_until(lambda: set(self.client.nthreads()) - known)

    def living_workers(self):
        return [worker for worker in self.workers if worker.poll() is None]

    def servers(self):
        return [child for worker in self.living_workers() for child in psutil.Process(worker.pid).children()]

    def keep_workers(self, count):
        for worker in self.living_workers()[count:]:
            worker.kill()
            worker.wait()
        wait_until(lambda: len(self.client.nthreads()) <= count)

    def close(self):
        self.keep_workers(0)
        self.client.close()
        self._scheduler.kill()
        self._scheduler.wait()

    def _start(self, program, *arguments, **variables):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *_LOOPBACK, *map(str, arguments)]
        variables = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | variables
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=log)
