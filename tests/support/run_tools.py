"""Small runs, and runs in the background that tests interrupt."""

import csv
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from processes import SUPPORT, wait_until

SMALL = {"agent.population": 12, "agent.episodes": 4, "env.max_steps": 150}


def faulty(name):
    return f"{SUPPORT / 'faulty_code.py'}:{name}"


def options(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def history_text(folder):
    return Path(folder, "history.csv").read_text()


def history(folder):
    return [{name: float(x) for name, x in row.items()} for row in csv.DictReader(history_text(folder).splitlines())]


def wait_for_generation(folder, generation):
    wait_until(lambda: Path(folder, "history.csv").exists() and history_text(folder).count("\n") > generation)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def error_line(finished):
    assert finished.returncode == 1, finished.stderr
    assert finished.stdout == ""
    (line,) = finished.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Background:
    """A command in a process group and a temporary directory of its own, as if typed in another terminal."""

    def __init__(self, process, temporary):
        self.process, self.temporary = process, temporary

    def servers(self):
        """Found by their folder, so also once their parent is dead."""
        lines = ((process, process.info["cmdline"] or [""]) for process in psutil.process_iter(["cmdline"]))
        return {line[-3]: process for process, line in lines if line[-1].startswith(f"{self.temporary}/")}

    def server(self, role):
        wait_until(lambda: role in self.servers())
        return self.servers()[role]

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self):
        output, errors = self.process.communicate(timeout=120)
        return subprocess.CompletedProcess(self.process.args, self.process.returncode, output, errors)

    def left_behind(self):
        return [*self.servers(), *self.temporary.iterdir()]


@contextmanager
def background(*command, **variables):
    temporary = Path(tempfile.mkdtemp(dir="/tmp"))  # pytest's own folders are too long for a socket
    process = subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)} | variables,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    started = Background(process, temporary)
    try:
        with process:
            try:
                yield started
            finally:
                for each in [process, *started.servers().values()]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
    finally:
        shutil.rmtree(temporary)
