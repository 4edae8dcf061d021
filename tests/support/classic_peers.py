"""Classic RL-Glue programs for tests. They build their own bytes, so that they check the codec too."""

import os
import re
import signal
import socket
import struct
import subprocess
import threading
from concurrent.futures import Future

from processes import NEARGLUE

EXPERIMENT, AGENT, ENVIRONMENT, TERMINATE = 1, 2, 3, 35
INIT, START, STEP, CLEANUP, RETURN, NUM_STEPS, NUM_EPISODES, EPISODE = range(20, 28)
AGENT_MESSAGE, ENV_MESSAGE = 33, 34
PATIENCE = 120


def message(code, payload=b""):
    return struct.pack(">ii", code, len(payload)) + payload


def string(text):
    return struct.pack(">i", len(text)) + text


def value(ints=(), doubles=(), chars=b""):
    return struct.pack(f">3i{len(ints)}i{len(doubles)}d", len(ints), len(doubles), len(chars), *ints, *doubles) + chars


def numbers_of(payload):
    ints, doubles, _ = struct.unpack_from(">3i", payload)
    return list(struct.unpack_from(f">{ints}i{doubles}d", payload, 12))


def spec_with(observations="INTS (0 9)", actions="INTS (0 1)"):
    return (
        "VERSION RL-Glue-3.0 PROBLEMTYPE episodic DISCOUNTFACTOR 1 "
        f"OBSERVATIONS {observations} ACTIONS {actions} REWARDS (UNSPEC UNSPEC) EXTRA"
    )


def in_thread(function, *arguments, **options):
    future = Future()

    def work():
        try:
            future.set_result(function(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


class Wire:
    def __init__(self, port, role=None, host="127.0.0.1"):
        self.socket = socket.create_connection((host, port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = "{}:{}".format(*self.socket.getsockname())
        self._stream = self.socket.makefile("rb")
        if role:
            self.send(message(role))

    def send(self, data):
        self.socket.sendall(data)

    def receive(self):
        """A code and a payload, or None at the end of the stream."""
        if not (header := self._stream.read(8)):
            return None
        code, length = struct.unpack(">ii", header)
        return code, self._stream.read(length)

    def close(self):
        self._stream.close()
        self.socket.close()


class Experiment(Wire):
    def __init__(self, port):
        super().__init__(port, EXPERIMENT)

    def ask(self, code, payload=b""):
        self.send(message(code, payload))
        echoed, reply = self.receive()
        assert echoed == code
        return reply

    def count(self, code):
        return struct.unpack(">i", self.ask(code))[0]

    def episode(self, limit=0):
        return struct.unpack(">i", self.ask(EPISODE, struct.pack(">I", limit)))[0]

    def step(self):
        return struct.unpack_from(">i", self.ask(STEP))[0]

    def total(self):
        return struct.unpack(">d", self.ask(RETURN))[0]


class Program:
    """Answers in a thread. `heard` has each request's code and payload; `finished` ends with the stream."""

    def join(self, port):
        self.wire, self.heard = Wire(port, self.role), []
        self.finished = in_thread(self._serve)
        return self

    @property
    def codes(self):
        return [code for code, _ in self.heard]

    def was_dismissed(self):
        self.finished.result(PATIENCE)
        return self.codes[-1:] == [TERMINATE]

    def _serve(self):
        while request := self.wire.receive():
            self.heard.append(request)
            if request[0] == TERMINATE:
                break
            self.wire.send(message(request[0], self.answer(*request)))
        self.wire.close()


class Countdown(Program):
    """Ends with `flag` at its step number `length`. The reward is the action's first number."""

    role = ENVIRONMENT

    def __init__(self, length=5, flag=1, spec=None, observe=lambda steps: value([steps % 10])):
        self._length, self._flag, self._spec, self._observe = length, flag, spec or spec_with(), observe

    def answer(self, code, payload):
        if code == 11:
            return string(self._spec.encode())
        if code == 12:
            self._steps = 0
            return self._observe(0)
        if code == 13:
            self._steps += 1
            flag = self._flag if self._steps >= self._length else 0
            return struct.pack(">id", flag, numbers_of(payload)[0]) + self._observe(self._steps)
        return payload


class Constant(Program):
    role = AGENT

    def __init__(self, action=None):
        self._action = action or value([1])

    def answer(self, code, payload):
        return self._action if code in (5, 6) else payload if code == 10 else b""


class Command:
    """A nearglue command that listens for classic programs, and says on which port."""

    def __init__(self, *arguments, **variables):
        self.process = subprocess.Popen(
            [NEARGLUE, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | variables,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
        )

    def port(self):
        said = ""
        while not (found := re.search(r"classic .* at ([\d.]+):(\d+)", said)):
            line = self.process.stdout.readline()
            assert line, said
            said += line
        self.host = found[1]
        return int(found[2])

    def finish(self):
        """The exit status, and the rest of the output."""
        self.process.wait(PATIENCE)
        return self.process.returncode, self.process.stdout.read()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
