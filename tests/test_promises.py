"""Clear errors, frozen values, repeatable results, and stopping cleanly."""

import _thread
import pickle
import threading
import time

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine

import satclust as sc
from satclust import Model
from satclust.graph.sparse import Graph

X = [[0, 0], [1, 0], [5, 5]]
FRAME = pd.DataFrame(X, columns=["a", "b"])
BAD = [
    (lambda: Model([[0, 1], [2, np.nan]], 2), "row 1, column 1 is NaN"),
    (lambda: Model(FRAME.assign(b=[0, np.inf, 1]), 2), "row 1, column 'b' is inf"),
    (lambda: Model(FRAME.assign(b=list("xyz")), 2), "row 0, column 'b' holds 'x'"),
    (lambda: Model(FRAME.assign(b=pd.array([1, None, 2], "Int64")), 2), "row 1, column 'b'"),
    (lambda: Model([[0, 1], [2]], 2), "differ in length"),
    (lambda: Model([], 1), "shape"),
    (lambda: Model(X, 4), "more clusters than the 3 points"),
    (lambda: Model(X, (3, 2)), r"\(3, 2\)"),
    (lambda: Model(X, 2.5), "2.5"),
    (lambda: Model(X, 2, [sc.MustLink(0, 3)]), r"MustLink\(0, 3\): unknown point 3"),
    (lambda: Model(X, 2, [sc.Links(cannot=np.array([[0, -1]]))]), "unknown point -1"),
    (lambda: Model(X, 2, [sc.Links(must=[(0, 1.5)])]), "unknown point 1.5"),
    (lambda: Model(X, 2, [sc.MustLink(0, 1)], ids="abc"), "unknown id 0"),
    (lambda: Model(X, 2, ids="aba"), "'a' is repeated, in rows 0 and 2"),
    (lambda: Model(FRAME, 2, [sc.MaxDiameter(1, dims="c")]), "unknown column 'c'"),
    (lambda: Model(X, 2, [sc.InCluster(0, 2)]), "no cluster 2"),
    (lambda: Model(X, 3, [sc.TwoDiameter(1, 2)]), "two clusters"),
    (lambda: Model(X, 2, [sc.ClusterSize(1, weights=[1, 2])]), "2 weights for 3 points"),
    (lambda: Model(X, 2, [(0, 1)]), "not a constraint"),
    (lambda: Model(3, 2, [sc.MaxDiameter(1)]), "no distances"),
    (lambda: Model(X, 2, metric="nearby"), "unknown metric 'nearby'"),
    (lambda: Model(X, 2, metric="cosine"), "row 0 is all zeros"),
    (lambda: Model([[0, 0], [120, 0]], 2, metric="haversine"), "row 1 has latitude 120"),
    (lambda: Model([[0, 1], [2, 0]], 2, metric="precomputed"), "row 0, column 1 is 1.0"),
    (lambda: Model([[0, -1], [-1, 0]], 2, metric="precomputed"), "row 0, column 1 is -1"),
    (lambda: Model([[1, 1], [1, 0]], 2, metric="precomputed"), "diagonal"),
    (lambda: Model(sparse.csr_array([[0, 1], [2, 0]]), 2, metric="precomputed"), "not symmetric"),
    (lambda: Model([1, 2], 2, metric="precomputed"), "neither a square"),
    (lambda: Model(X, 2, metric=lambda u, v: np.nan).solve(sc.MinimizeDiameter()), "NaN between"),
    (lambda: sc.MaxDiameter(-1), "-1"),
    (lambda: sc.MinSeparation(np.nan), "nan"),
    (lambda: sc.MustLink([0, 1]), r"\*points"),
    (lambda: sc.Links(must=[0, 1, 2]), "pairs"),
    (lambda: sc.Soft(sc.MustLink(0, 1), 0), "above 0, not 0"),
    (lambda: sc.Soft(sc.MustLink(0, 1), -2), "not -2"),
    (lambda: sc.Soft(sc.MustLink(0, 1), np.nan), "not nan"),
    (lambda: Model(X, 1).solve(sc.MaximizeSeparation()), "two clusters or more"),
    (lambda: Model(X, 3).solve(sc.MinimizeDiameterSum()), "exactly two clusters"),
    (lambda: Model(3, 2).solve(sc.MinimizeInertia()), "needs coordinates"),
    (lambda: Model(X, 2).solve("diameter"), "not an objective"),
    (lambda: Model(X, 2).solve(time_limit=-1), "time_limit"),
    (lambda: Model(X, 2).solve(progress=True), "progress must be a function"),
    (lambda: sc.verify(Model(X, 2), [0, 0, 1]), "takes a Result"),
    (lambda: Model(10**10, 3), "limited to 100,000,000 points"),
    (lambda: sc.MinimizeCost([[1e308, 0]]), "row 0, column 0 is 1e.308"),
    (lambda: sc.MinimizeDisagreement([(0, 1)], [-1e308]), "pair 0 is -1e.308"),
    (lambda: sc.ClusterSize(1, weights=[1, 1e308]), "row 1 is 1e.308"),
    (lambda: Model(X, 2, [sc.Soft(sc.MustLink(0, 1), 1e308)] * 2).solve(), "must add up to less"),
    (lambda: Model(1, 1).solve(1e200 * sc.MinimizeCost([[1e200]])), "times their factors"),
    (lambda: sc.MinimizeInertia(10**10), "n_init"),
    (lambda: Model(pd.DataFrame(1 - np.eye(2), [0, 1], [1, 0]), 2, metric="precomputed"), "orders"),
    (lambda: Model(X, 2).violations([0, 1]), "expected 3 labels"),
    (lambda: Model(np.arange(30_000), 2, [sc.MaxDiameter(1)]).to_cnf(), "20,000 points"),
]


@pytest.mark.parametrize(("call", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sc.InputError, match=message):
        call()


@pytest.mark.parametrize(
    "text",
    [
        "MustLink('a', 'b')",
        "CannotLink(0, 50, 100)",
        "Links(must=[(0, 1)], cannot=[(1, 2)])",
        "InCluster(3, 1)",
        "MaxDiameter(2.0, dims=['petal width'])",
        "MinSeparation(1, dims=0, metric='cityblock')",
        "TwoDiameter(1, 2)",
        "ClusterSize(at_least=30)",
        "Soft(NotInCluster(0, 1), weight=2.5)",
    ],
)
def test_constraints_are_values_that_print_as_written(text):
    constraint = eval(text, {name: getattr(sc, name) for name in sc.__all__ if name in text})
    copy = pickle.loads(pickle.dumps(constraint))
    assert (repr(constraint), copy, hash(copy)) == (text, constraint, hash(constraint))
    with pytest.raises(AttributeError):
        setattr(constraint, next(iter(vars(constraint))), None)


def test_a_model_is_immutable_and_picklable():
    x = np.array([0.0, 1, 10])
    model = Model(x, 2)
    x[2] = 0
    with pytest.raises(AttributeError):
        model.n_clusters = 3
    result = pickle.loads(pickle.dumps(model)).solve(sc.MaximizeSeparation())
    assert pickle.loads(pickle.dumps(result)).value == 9


def labels_of_parallel_work(n_jobs):
    wine = Model(load_wine().data, 6, [sc.CannotLink(0, 1, 2)])
    sites = Model(np.random.default_rng(1).random((300, 2)), None, [sc.MaxDiameter(0.1)])
    assert wine.cross_check(None, ["minisat22", "glucose4"], n_jobs=n_jobs).agree
    results = wine.solve(sc.MinimizeInertia(), n_jobs=n_jobs), sites.solve(n_jobs=n_jobs)
    return [result.labels.tolist() for result in results]


def test_threads_and_a_dask_cluster_give_the_labels_of_one_process():
    from distributed import Client, get_task_stream

    alone = labels_of_parallel_work(1)
    assert labels_of_parallel_work(2) == alone
    cluster = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, joblib.parallel_config(backend="dask"), get_task_stream() as tasks:
        assert labels_of_parallel_work(-1) == alone
    assert tasks.data


def test_each_worker_gets_the_data_once(monkeypatch):
    tasks = []
    monkeypatch.setattr(
        joblib.Parallel,
        "__call__",
        lambda _, given: [tasks.append(f) or f() for f, _, _ in given],
    )
    x = np.random.default_rng(0).random((2_000, 20))
    with joblib.parallel_config(backend="loky"):
        Model(x, 3).solve(sc.MinimizeInertia(n_init=60), n_jobs=2)
    assert [round(len(pickle.dumps(task)) / x.nbytes) for task in tasks] == [1, 1]


def test_the_time_limit_leaves_labels_and_a_bound():
    seen, model = [], Model(load_digits().data, 12)
    result = model.solve(sc.MinimizeDiameter(), time_limit=1.5, progress=seen.append)
    assert (result.status, result.stats.timed_out) == (sc.Status.FEASIBLE, True)
    assert 0 < result.bound < result.value <= seen[-1].value
    assert model.violations(result.labels) == []


def impossible_and_hard():
    graph = nx.mycielski_graph(8)  # needs 8 colours, and has no triangle
    return Model(len(graph), 7, [sc.Links(cannot=list(graph.edges))])


def solver_processes():
    return [p for p in psutil.Process().children() if "worker.py" in " ".join(p.cmdline())]


def once_the_solver_runs(action):
    def wait():
        for _ in range(6_000):
            if found := solver_processes():
                return action(found[0])
            time.sleep(0.01)

    threading.Thread(target=wait, daemon=True).start()


@pytest.mark.parametrize("backend", ["auto", "minisat22", "cadical195"])
def test_no_verdict_in_time_is_unknown(backend):
    result = impossible_and_hard().solve(time_limit=0.7, backend=backend)
    assert (result.status, result.labels) == (sc.Status.UNKNOWN, None)
    assert solver_processes() == []


def test_ctrl_c_leaves_no_process_and_a_usable_interpreter():
    once_the_solver_runs(lambda process: (time.sleep(0.2), _thread.interrupt_main()))
    with pytest.raises(KeyboardInterrupt):
        impossible_and_hard().solve()
    assert solver_processes() == []
    assert Model(X, 2).solve(sc.MinimizeDiameter(), backend="cadical195").value == 1


def test_ctrl_c_inside_a_compiled_call_is_still_a_keyboard_interrupt():
    keys = np.zeros(2_000_000, np.int32)
    Graph.by_key(keys, 1)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.02, _thread.interrupt_main).start()
            while True:
                Graph.by_key(keys, 1)


def test_a_killed_solver_gives_a_clear_error():
    once_the_solver_runs(psutil.Process.kill)
    with pytest.raises(sc.SolverError, match="process died"):
        impossible_and_hard().solve()


def test_or_between_constraints_is_an_error():
    with pytest.raises(TypeError, match=r"\|, & and ~"):
        Model(3, 2, [sc.MustLink(0, 1) or sc.MustLink(0, 2)])
