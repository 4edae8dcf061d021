"""The project installed as users install it, outside the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from run_tools import SMALL, options

from processes import ROOT

FOLDERS = {"glue": ".", "environments": "environments", "agents": "agents", "experiments": "experiments"}


def call(*command, **arguments):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **arguments)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, copy)
    return copy


def as_wheel(source):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source)  # by way of an sdist
    (wheel,) = Path("dist").glob("*.whl")
    return wheel


def as_git_url(source):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for arguments in ["init"], ["add", "."], ["commit", "--no-verify", "--message", "Copy"]:
        call(*git, *arguments, cwd=source, env=clean)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_the_installed_copy_runs_the_main_job(package, source, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python, packages = home / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    # Borrows the dependencies. The .pth files of those folders are not read, so the checkout stays unknown.
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--ignore-installed"
    call(python, "-m", "pip", "install", *offline, package(source))

    installed = packages / "nearglue"
    for folder, place in FOLDERS.items():
        files = [file.relative_to(source / folder) for file in (source / folder).rglob("*") if file.is_file()]
        assert [file for file in files if not (installed / place / file).is_file()] == []
    shutil.rmtree(source)

    # Each of the three processes signs in when it imports the installed copy.
    with (installed / "__init__.py").open("a") as file:
        file.write("import os\nopen(f'process-{os.getpid()}', 'w').close()\n")
    output = call(home / "bin/nearglue", "run", "mountain-car", *options(SMALL), "--generations", 3, "--json")
    result = json.loads(output)
    assert (result["generations"], result["score_episodes"]) == (3, 10_000)
    assert -150 < result["score"] < -40
    assert len(list(Path().glob("process-*"))) == 3
