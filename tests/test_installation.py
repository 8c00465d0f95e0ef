"""Read-only installations, upgrades, and the solver's process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import satclust

ROOT = Path(satclust.__file__).parent


def run(code, folder, **environment):
    known = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=known | environment, text=True).strip()


@pytest.fixture
def installed(tmp_path):
    shutil.copytree(ROOT, tmp_path / "satclust", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


DISTANCE = (
    "import satclust as sc; print(sc.Data([[0] * 8, [3, 4] + [0] * 6]).space().distance(0, 1))"
)


def test_it_runs_with_nowhere_to_keep_compiled_code(installed):
    for folder in [installed / "satclust", *installed.glob("satclust/*/")]:
        (folder / "__pycache__").touch()  # a file in its place stops root too
    assert run(DISTANCE, installed, HOME=os.devnull, XDG_CACHE_HOME=os.devnull) == "5.0"


def test_compiled_code_does_not_outlive_a_change_in_a_callee(installed):
    assert run(DISTANCE, installed) == "5.0"
    assert list(installed.glob("satclust/data/__pycache__/*.nbc"))
    callee = installed / "satclust" / "data" / "kdtree.py"
    callee.write_text(
        callee.read_text().replace("return np.sqrt(total) if total", "return total if total")
    )
    assert run(DISTANCE, installed) == "25.0"


def test_the_solver_finds_packages_that_were_added_to_the_path(tmp_path):
    code = (
        f"import sys; sys.path += {[str(ROOT.parent), *sys.path]!r}\n"
        "from satclust.exact.pysat import PySAT; from satclust import CNF\n"
        "print(PySAT('cadical153').solve(CNF([[1], [-2]])))"
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    bare = tmp_path / "bare" / "bin" / "python"
    assert subprocess.check_output([bare, "-c", code], text=True).strip() == "[1, -2]"


def test_a_busy_solver_ends_with_its_parent():
    code = (
        "from pysat.examples.genhard import PHP\n"
        "from satclust.exact.pysat import PySAT; from satclust import CNF\n"
        "PySAT('cadical153').solve(CNF(PHP(20).clauses))"
    )
    parent = psutil.Popen([sys.executable, "-c", code], cwd=ROOT.parent)
    while not any(sum(child.cpu_times()[:2]) > 0.5 for child in parent.children()):
        assert parent.poll() is None
        time.sleep(0.05)
    children = parent.children()
    parent.kill()
    parent.wait()
    for _ in range(200):
        try:
            children = [c for c in children if c.is_running() and c.status() != "zombie"]
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05 * bool(children))
    assert children == []


SMALL_JOBS = """
import numpy as np, satclust as sc
from satclust import native
native.INTERPRETED_SECONDS, native._SMALL_WORK = {seconds}, np.inf
x = np.random.default_rng(0).integers(0, 30, (30, 3)) / 10
links = sc.Links(cannot=[(i, (7 * i + 1) % 30) for i in range(30)])
for k, rules, goal in [
    (4, [links, sc.MustLink(3, 5)], sc.MinimizeDiameter()),
    (3, [sc.ClusterSize(10, 10), links], sc.MinimizeInertia(1)),
    (3, [sc.ClusterSize(0, 150, weights=range(30))], sc.MinimizeInertia(1)),
    (None, [sc.MaxDiameter(1.2)], sc.MinimizeClusters()),
]:
    print(sc.Model(x, k, rules).solve(goal).labels)
a, b, c = (10 * x.T).round()
counted = [sc.count() == 5, sc.distinct(a % 5) >= 3, sc.mean(b) <= 20, sc.largest(c) >= 20]
paired = [sc.mates([(i, i + 9) for i in range(6)]) >= 1, sc.within([(0, 1), (2, 3)]) <= 0]
print(sc.Model(30, 6, counted + paired).solve().labels)
"""


def test_small_jobs_need_no_compiling_and_give_the_same_labels(installed):
    interpreted = run(SMALL_JOBS.format(seconds=60), installed)
    assert not list(installed.glob("**/*.nbc"))
    assert interpreted == run(SMALL_JOBS.format(seconds=0), ROOT.parent)


def test_a_measure_is_compiled_only_for_a_model_that_uses_it():
    code = (
        "import numpy as np, satclust as sc; from satclust import native\n"
        "hours = sc.total(np.arange(300) ** 2 % 97)\n"
        "native.INTERPRETED_SECONDS = 0; sc.Model(300, 7).solve(sc.Minimize(hours.max()))\n"
        "print(*{each.__wrapped__.__module__ for each in native._POINTED_TO})"
    )
    assert run(code, ROOT.parent) == "satclust.measures.total"
