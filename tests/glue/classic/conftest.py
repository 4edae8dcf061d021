import queue

import pytest
from classic_peers import PATIENCE, Command, in_thread

from nearglue.classic import disconnect, serve_classic


@pytest.fixture
def glue():
    """Starts `serve_classic` in a thread. Gives its port, and the future of its end."""

    def start(**options):
        addresses = queue.Queue()
        served = in_thread(serve_classic, 0, ready=addresses.put, **options)
        served.add_done_callback(lambda _: addresses.put(None))
        address = addresses.get(timeout=PATIENCE) or served.result()
        return int(address.rpartition(":")[2]), served

    return start


@pytest.fixture
def command():
    started = []

    def start(*arguments, **variables):
        started.append(Command(*arguments, **variables))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture(autouse=True)
def _no_program_left_connected():
    yield
    disconnect()
