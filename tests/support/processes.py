"""Real nearglue processes for tests."""

import subprocess
import sys
import time
from pathlib import Path

NEARGLUE = str(Path(sys.executable).with_name("nearglue"))
ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
SUPPORT = Path(__file__).parent


def nearglue(*arguments, **options):
    return subprocess.run([NEARGLUE, *map(str, arguments)], capture_output=True, text=True, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


class Servers:
    """Starts `nearglue env` and `nearglue agent` on free loopback ports, and ends them afterwards."""

    def __init__(self):
        self.processes = {}

    def start(self, role, name, *options, bind="tcp://127.0.0.1:0"):
        command = [NEARGLUE, role, str(name), "--bind", bind, *options]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        address = process.stdout.readline().split()[-1]
        self.processes[address] = process
        return address

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.communicate()
