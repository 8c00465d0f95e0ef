"""Every example in the README, the docs, the docstrings and examples/ runs."""

import doctest
import importlib
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
MODULES = [
    path for path in sorted(ROOT.glob("satclust/**/*.py")) if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_pages_run_print_what_they_show_and_link_to_files(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": __name__}
    for code, shown in BLOCK.findall(text):
        exec(compile(code, str(page), "exec"), names)
        printed = capsys.readouterr().out
        assert not shown or doctest.OutputChecker().check_output(
            shown, printed, doctest.ELLIPSIS
        ), printed
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_docstrings(path):
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    assert doctest.testmod(module).failed == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("teams", "There are 66 marked 'leader', but 60 clusters must hold at least 120"),
        ("territories", "Moved: ["),
        ("sites", "Optimal: clusters"),
        ("record_linkage", "5 clusters of size"),
        ("feedback", "Refused."),
        ("new_constraint", "Impossible. These 3 rules"),
        ("cross_validation", "The runs agree."),
    ],
)
def test_examples(name, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out
