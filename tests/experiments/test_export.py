import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium import spaces

from nearglue import NearglueError, Policy, Population, Rules, SeriesTask, TaskSpec, registry
from nearglue.environments.series import lorenz
from nearglue.experiments import export, load_champion, replay, run
from nearglue.exporting.onnx_file import onnx_bytes
from nearglue.exporting.python_file import python_source

from plain_networks import SERIES_LEARNERS, drifted, started
from processes import ROOT, nearglue

CONTROLLERS = [name for name in registry.names("agent") if name == "near" or name not in SERIES_LEARNERS]
RULES = [{"plasticity": rule} for rule in ("hebb", "abc", "cppn", "history")]
EVERY_KIND = [(name, {}) for name in CONTROLLERS] + [("hyperneat", rule) for rule in RULES]
WITHOUT_ONNX = "tiles", "random"


def exported(source):
    Path("policy.py").write_text(source)
    return runpy.run_path("policy.py")["Policy"]()


class OnnxPolicy:
    def __init__(self, model, spec):
        onnx.checker.check_model(model, full_check=True)
        self.session, self.spec = onnxruntime.InferenceSession(model), spec
        self.state = np.zeros(self.session.get_inputs()[1].shape)

    def act(self, observation, mask=None):
        feed = {"observation": self.spec.observations.pack([observation])[0].astype(float), "state": self.state}
        action, self.state = self.session.run(None, feed if mask is None else feed | {"mask": mask.astype(float)})
        return self.spec.actions.unpack(action[None])[0]


@pytest.mark.parametrize(("agent", "settings"), EVERY_KIND, ids=str)
def test_a_champion_replays_its_score_and_its_exports_choose_its_actions(agent, settings):
    small = {"population": 6} if hasattr(registry.load("agent", agent), "population") else {}
    settings = {f"agent.{name}": value for name, value in (small | settings | {"episodes": 2}).items()}
    result = run("user_code:Signs", agent, settings=settings, generations=3, coupling="local")
    assert replay(result.run_dir).score == result.score

    champion, random = result.champion(), np.random.default_rng(0)
    copies = [exported(export(result.run_dir, "champion.py").read_text())]
    if "agent.plasticity" in settings or champion.network.kind in WITHOUT_ONNX:
        with pytest.raises(NearglueError, match=r"export it as a \.py file"):
            export(result.run_dir, "champion.onnx")
    else:
        copies.append(OnnxPolicy(export(result.run_dir, "champion.onnx").read_bytes(), champion.spec))
    for step in range(200):
        observation, mask = random.uniform(-2, 2, 1), None if step % 5 else random.permutation([True, False])
        assert {copy.act(observation, mask) for copy in copies} == {champion.act(observation, mask)}


@pytest.mark.parametrize(
    ("agent", "settings"),
    [("near", {}), ("near", {"gates": False}), ("near-ps", {}), ("neat", {}), EVERY_KIND[-1]],
    ids=str,
)
def test_exports_take_and_give_nested_spaces_and_agree_in_every_digit(agent, settings):
    observations = spaces.Dict({"'''\n": spaces.Box(-3, 5, (2, 2)), "b": spaces.Discrete(3, start=-1)})
    actions = spaces.Tuple(
        [spaces.Box(-9.0, 9.0, (2,), np.float64), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]
    )
    spec = TaskSpec(observations, actions, Rules(episodes=100))  # enough for near to use gates
    network = drifted(started(agent, spec, population=8, **settings), 5).ask().member(3)
    policy, copy = (
        Policy(network, spec),
        exported(python_source((network, spec), {"task": "\"\"\"\nraise OSError('''"})),
    )
    traced = None if "plasticity" in settings else OnnxPolicy(onnx_bytes(network, spec), spec)
    observations.seed(0)
    for _ in range(30):
        observation = observations.sample()
        wanted, given = policy.act(observation), copy.act(observation)
        assert given in actions
        np.testing.assert_array_equal(np.hstack(given), np.hstack(wanted))
        if traced:
            np.testing.assert_allclose(np.hstack(traced.act(observation)), np.hstack(wanted), atol=1e-9)
    with pytest.raises(ValueError, match=r"must have shape \(2, 2\), not \(3,\)"):
        copy.act({"'''\n": [1, 2, 3], "b": 0})


@pytest.mark.parametrize("agent", ["near", "near-ls"])
def test_a_forecaster_replays_its_score_and_is_exported(agent):
    task = SeriesTask(lorenz().values[:400] + 9 * np.sin(np.arange(400) * np.pi / 3)[:, None], 10)
    result = run(task, agent, settings={"agent.population": 4}, generations=2, coupling="local")
    assert replay(result.run_dir, task=task).score == result.score
    copy = exported(export(result.run_dir, "champion.py").read_text())
    np.testing.assert_allclose(copy.predict(15), result.champion().predict(15), rtol=1e-5)
    with pytest.raises(NearglueError, match="ONNX is for controllers"):
        export(result.run_dir, "champion.onnx")


@pytest.mark.parametrize("fixture", ["format-1", "format-1-near"])
def test_a_format_1_folder_replays_and_its_export_needs_only_numpy(fixture):
    folder = shutil.copytree(ROOT / "tests/fixtures" / fixture, "run")
    replayed = json.loads(nearglue("replay", folder, "--json").stdout)
    assert replayed["score"] == pytest.approx(replayed["recorded"], abs=0.01)  # another machine's libm may differ
    assert nearglue("export", folder, "--out", "car.py").stdout == "car.py\n"
    script = (
        "import sys, car; print(car.Policy().act([-0.5, 0.05]), {'nearglue', 'gymnasium', 'numba'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed == f"{load_champion(folder).act([-0.5, 0.05])} set()\n"


def test_an_export_plays_a_whole_episode_as_the_champion_does():
    folder, env = (
        shutil.copytree(ROOT / "tests/fixtures/format-1-near", "run"),
        gymnasium.make("nearglue/mountain-car-v0"),
    )
    returns = []
    for policy in load_champion(folder), exported(export(folder, "car.py").read_text()):
        for seed in range(3):
            policy.reset()
            (observation, _), over, total = env.reset(seed=seed), False, 0
            while not over:
                observation, reward, *ends, _ = env.step(policy.act(observation))
                over, total = any(ends), total + reward
            returns.append(total)
    assert returns[:3] == returns[3:]


def test_a_file_of_the_users_is_not_overwritten():
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", "run")
    Path("mine.py").write_text("precious")
    for name, message in {"mine.py": "exists already", "car.pkl": r"must end in \.py or \.onnx"}.items():
        with pytest.raises(NearglueError, match=message):
            export(folder, name)
    assert Path("mine.py").read_text() == "precious"
    assert "class Policy" in export(folder, "mine.py", overwrite=True).read_text()


def test_damaged_weights_are_not_exported():
    spec = TaskSpec(spaces.Box(-1, 1, (2,)), spaces.Discrete(2))
    with pytest.raises(NearglueError, match="no echo state networks"):
        python_source((Population("esn", np.ones((1, 9)), np.array([[-1.0, 1.0]] * 2)), spec), {})
