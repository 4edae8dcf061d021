import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cloudpickle
import pytest

from nearglue import NearglueError
from nearglue.cluster.parcel import Parcel

NEEDED = {
    "task.py": "import numpy, sibling\ndef later():\n    from parts import gear\n    return 'tables', 'speeds.csv'",
    "sibling.py": "import loose.bolt\nENTRY_POINT = 'named:Thing'",
    "parts/__init__.py": "",
    "parts/gear.py": "from . import broken",
    "parts/broken.py": "def (",
    "loose/bolt.py": "",
    "named.py": "",
    "tables/speeds.csv": "1,2",
    "track.txt": "oval",
}
OTHERS = {"unused.py": "", "tables/secret.txt": "", "tables/make.py": "", "numpy/not_the_package.py": ""}


def write(files, folder):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def as_a_child_server_would(target, expression):
    script = f"import pickle, sys; target = pickle.load(sys.stdin.buffer); print({expression})"
    done = subprocess.run([sys.executable, "-Pc", script], input=cloudpickle.dumps(target), capture_output=True)
    return (done.stdout + done.stderr).decode().strip()


def test_a_parcel_holds_what_the_code_imports_or_names_and_nothing_else(tmp_path):
    write(NEEDED | OTHERS, ".")
    parcel = Parcel.pack(["task.py:Task", "near"], {"track": "track.txt"})
    assert {str(path.relative_to(tmp_path)) for path in parcel.code | parcel.data} == set(NEEDED)
    assert parcel.targets == [f"{tmp_path}/task.py:Task", "near"]


def test_the_users_own_folder_serves_until_its_code_differs(tmp_path):
    write(NEEDED, ".")
    parcel, mirror = Parcel.pack(["task.py:Task"]), tmp_path / "mirror"
    assert parcel.deliver(mirror).directory == str(tmp_path)
    assert not mirror.exists()
    Path("sibling.py").write_text("edited")
    assert Parcel.pack(["task.py:Task"]).digest() != parcel.digest()
    assert Path(parcel.deliver(mirror).directory, "sibling.py").read_text() == NEEDED["sibling.py"]


def test_a_factory_brings_the_modules_that_it_uses(tmp_path, monkeypatch):
    write({"parcel_first.py": "class Task: size = 3", "parcel_second.py": "extra = 4"}, "project")
    monkeypatch.syspath_prepend(tmp_path / "project")
    from parcel_first import Task

    def factory():
        import parcel_second

        return Task.size + parcel_second.extra

    parcel = Parcel.pack([factory])
    shutil.rmtree("project")
    assert as_a_child_server_would(parcel.deliver(tmp_path / "mirror").targets[0], "target()") == "7"
    without_files = parcel.deliver(None).targets[0]
    assert "cannot be loaded on a worker: ModuleNotFoundError" in as_a_child_server_would(without_files, "target()")


def test_what_cannot_be_pickled_is_refused():
    with pytest.raises(NearglueError, match="cannot be sent to a worker"):
        Parcel.pack([threading.Lock()])
