"""A Dask scheduler and its workers, started by Dask's own commands. Everything listens on loopback alone.

Given a wildcard address, Dask would also look up the route to a public one.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    def __init__(self, folder, *flags):
        """`flags` go to the scheduler and to every worker."""
        self.folder, self._flags, self.workers = Path(folder), flags, []
        self.folder.mkdir(exist_ok=True)
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        self._await("scheduler", lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count=1, **variables):
        """Each has one thread, and nothing to start it again."""
        names = [f"worker-{len(self.workers) + number}" for number in range(count)]
        own = "--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", self.folder
        self.workers += [self._start(name, "worker", self.address, *own, **variables) for name in names]
        for name in names:
            self._await(name, lambda name=name: "Registered to" in self.log(name))
        return self

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def close(self):
        for process in *self.workers, self.scheduler:
            process.kill()
            process.wait()

    def _start(self, name, *words, **variables):
        command = [sys.executable, "-P", "-m", "dask", *map(str, [*words, *_LOOPBACK, *self._flags])]
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
        with (self.folder / f"{name}.log").open("w") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, env=environment, cwd=self.folder)

    def _await(self, name, is_ready):
        deadline = time.monotonic() + 120
        while not is_ready():
            assert time.monotonic() < deadline, self.log(name)
            time.sleep(0.05)


def certificates(folder):
    """An authority, and a certificate that it has signed, with its key."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    for command in (
        f"{new} -subj /CN=authority -keyout ca.key -out ca.crt",
        f"{new} -subj /CN=dask -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return [folder / name for name in ("ca.crt", "tls.crt", "tls.key")]
