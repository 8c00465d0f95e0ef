"""Arrow reads long files. It must give what the ordinary reader gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satclust.errors import InputError
from satclust.files import table as tables
from satclust.files.output import write_table
from satclust.files.points import read_points

NAMES = ["{}", " {} ", '"{}, x"', '"{}\n""y"""', ' "{}"', '{}" z', '"{}', "={}", "é{}", ""]
NUMBERS = ["1", " 2.5", "-3e2", '"1,5"', '"1,234.5"', "+4", "", "nan", "inf", "1_0", "0x1", "#N/A"]
NUMBERS += ["9007199254740993", "1.", ".5"]
cells = st.tuples(
    st.sampled_from(NAMES), st.sampled_from(NUMBERS), st.sampled_from(["", "\n", ",,\n", ",q"])
)


def outcome(path, out):
    try:
        points = read_points(path, delimiter=",")
    except InputError as error:
        return str(error)
    write_table(points.table, np.arange(len(points.table)), out, [])
    table = points.table
    return points.values.tolist(), points.ids, table.lines.tolist(), table.notes, out.read_bytes()


@settings(max_examples=300)
@given(st.lists(cells, min_size=1, max_size=2), st.sampled_from(["", "Title\n\n"]), st.booleans())
def test_arrow_reads_what_the_ordinary_reader_does(tmp_path_factory, rows, title, windows):
    text = f"{title}name,,x\n" + "".join(f"r{n},,{n}\n" for n in range(4))
    for n, (name, number, more) in enumerate(rows):
        text += f"{name.format(n)},,{number}" + (f"{more}\n" if more == ",q" else f"\n{more}")
    folder = tmp_path_factory.getbasetemp()
    (path := folder / "long.csv").write_bytes(
        text.replace("\n", "\r\n" if windows else "\n").encode()
    )
    ordinary = outcome(path, folder / "long_out.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "LONG_FILE", 0)
        assert outcome(path, folder / "long_out.csv") == ordinary


def test_a_regular_long_file_stays_in_arrow(save, monkeypatch):
    monkeypatch.setattr(tables, "LONG_FILE", 0)
    points = read_points(save('sep=;\nname;x\n"a\nb";1,5\n\nc;2\n'))
    assert points.table.in_arrow and points.table.lines.tolist() == [3, 6]
    assert (points.ids, points.values.tolist()) == (["a\nb", "c"], [[1.5], [2]])
