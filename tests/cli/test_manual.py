"""Every command in the manual's pages runs, and prints what the page shows."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "page",
    ["command-line.md", "duplicates.md", "pictures.md", "rules-as-text.md", "spreadsheets.md"],
)
@pytest.mark.parametrize("long_file", [10**6, 0], ids=["ordinary", "arrow"])
def test_console_examples(cli, page, long_file, monkeypatch):
    monkeypatch.setattr("satclust.files.table.LONG_FILE", long_file)
    text = (DOCS / page).read_text("utf-8")
    for name, content in re.findall(r'```\w+ title="(.+?)"\n(.*?)```', text, re.DOTALL):
        Path(name).write_text(content, "utf-8")
    examples = re.findall(r"^\$ satclust (.*)\n((?:(?![$`]).*\n)*)", text, re.MULTILINE)
    assert examples
    for command, shown in examples:
        run = cli(command)
        assert run.status in (0, 3), run.err
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n", shown or "...\n")))
        assert re.fullmatch(pattern, run.out, re.DOTALL), run.out
