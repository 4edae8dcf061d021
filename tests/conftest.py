import json
from pathlib import Path

import pytest
from hypothesis import settings

from processes import Servers

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reference():
    """Loads a recording of someone else's program."""

    def load(name):
        path = SHARED / "reference" / name
        if not path.exists():
            pytest.skip(f"the recording {name} is not part of the repository, and ../shared/reference is absent")
        return json.loads(path.read_text())

    return load


@pytest.fixture
def servers():
    started = Servers()
    yield started
    started.close()
