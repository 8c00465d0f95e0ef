"""Published and independently computed optima on real data."""

import csv

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import scale

import satclust as sc
from benchmarks.common import read_graph
from satclust.files.links import read_links

# k, least diameter; separation at 1.5 times that, and points on the front, with 2 to k clusters.
# Dao, Duong and Vrain (2017), recomputed to six decimals.
SETS = {
    "iris": (3, 2.584570, 0.529150, 8),
    "wine": (3, 458.133209, 53.330714, 8),
    "glass": (7, 4.965526, 1.776683, 9),
    "ionosphere": (2, 8.602325, 5.291503, 6),
    "wdbc": (2, 2377.956116, 421.985376, 7),
    "synthetic_control": (6, 109.361614, 45.161192, 6),
    "vehicle": (4, 264.828246, 27.055499, 13),
    "yeast": (10, 0.670969, 0.152315, 21),
    "waveform40": (3, 15.577879, 7.060829, 17),
    "mfeat_morphological": (10, 1594.956110, 32.175315, 23),
}
LARGER = {
    "segmentation": (7, 438.604534),
    "waveform21": (3, 13.742380),
    "magic": (2, 692.439790),
    "shuttle": (7, 6157.435099),
    "skin": (2, 382.333624),
    "pendigits": (5, 230.982683),
}
CONSTRAINED = {
    "pc-sos-sdp/iris/ml_25_cl_25_0.txt": 2.701851,
    "pc-sos-sdp/iris/ml_0_cl_100_0.txt": 2.776689,
    "pc-sos-sdp/wine/ml_50_cl_50_0.txt": 850.210983,
    "pc-sos-sdp/seeds/ml_100_cl_0_0.txt": 6.477968,
    "pc-sos-sdp/connectionist/ml_50_cl_50_0.txt": 3.388610,
    "pc-sos-sdp/ecoli/ml_0_cl_150_0.txt": 0.676905,
    "pc-sos-sdp/ECG5000/ml_125_cl_125_0.txt": 17.861298,
    "mipkmeans/Wine/1.0.300.txt": 1000.026926,
    "mipkmeans/Yeast/1.186.186.txt": 0.850999,
    "mipkmeans/MFeat/1.200.200.txt": 11387.304843,
    "mipkmeans/Segmentation/1.210.210.txt": 442.573913,
    "ugr-par/iris_set_const_10.const": 3.823611,
    "ugr-par/ecoli_set_const_20.const": 150.996689,
    "ugr-par/bupa_set_const_10.const": 1.509310,
}
HARD_GRAPHS = ("myciel5", "myciel6", "queen8_8", "le450_15a", "DSJC125.5")


def assert_optimum(model, objective, value):
    result = model.solve(objective)
    assert result.status is sc.Status.OPTIMAL
    assert result.value == pytest.approx(value, abs=1e-6)
    assert sc.verify(model, result).ok
    return result


@pytest.mark.parametrize("name", SETS)
def test_diameter_separation_and_front(uci, name):
    x, (k, diameter, separation, n_points) = uci(name), SETS[name]
    least = assert_optimum(sc.Model(x, k), sc.MinimizeDiameter(), diameter).value
    loose = sc.Model(x, (2, k), [sc.MaxDiameter(1.5 * least)])
    assert_optimum(loose, sc.MaximizeSeparation(), separation)
    front = sc.Model(x, (2, k)).pareto_front()
    assert (len(front), front.complete) == (n_points, True)


@pytest.mark.parametrize("name", LARGER)
def test_larger_sets(uci, name):
    assert_optimum(sc.Model(uci(name), LARGER[name][0]), sc.MinimizeDiameter(), LARGER[name][1])


def test_digits():
    assert_optimum(sc.Model(load_digits().data, 5), sc.MinimizeDiameter(), 62.441973)


@pytest.mark.parametrize("name", CONSTRAINED)
def test_published_constraint_sets(data_dir, name):
    folder = data_dir / "constraints"
    instances = csv.DictReader((folder / "instances.csv").read_text().splitlines())
    instance = next(row for row in instances if row["constraints"] == name)
    layout = {"pc-sos-sdp": {"skiprows": 1}, "ugr-par": {"delimiter": ","}}
    x = np.loadtxt(folder / instance["data"], **layout.get(instance["family"], {}))
    x = x[:, -int(instance["features"]) :]
    read = read_links(folder / name, len(x))
    links = sc.Links(read.pairs[read.must], read.pairs[~read.must])
    assert_optimum(
        sc.Model(x, int(instance["k"]), [links]), sc.MinimizeDiameter(), CONSTRAINED[name]
    )


def test_chromatic_numbers(data_dir):
    for row in csv.DictReader((data_dir / "dimacs" / "chromatic.csv").read_text().splitlines()):
        n, edges = read_graph(data_dir / "dimacs" / row["file"])
        hard = row["file"].removesuffix(".col") in HARD_GRAPHS
        model = sc.Model(n, None, [sc.Links(cannot=edges)])
        result = model.solve(sc.MinimizeClusters(), time_limit=1 if hard else 60)
        assert result.bound <= int(row["chromatic_number"]) <= result.value, row["file"]
        assert hard or result.status is sc.Status.OPTIMAL, row["file"]


@pytest.mark.parametrize(
    ("x", "limit", "fewest"),
    [(load_iris().data, 1.5, 7), (scale(load_wine().data), 5, 13), (scale(load_wine().data), 6, 8)],
)
def test_fewest_clusters(x, limit, fewest):
    assert_optimum(sc.Model(x, None, [sc.MaxDiameter(limit)]), sc.MinimizeClusters(), fewest)
