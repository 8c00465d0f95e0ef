"""`python -m benchmarks [NAME ...]` reruns benchmarks and rewrites their sections in docs/."""

import importlib
import re
import sys
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs" / "benchmarks"
#: The benchmarks on each page, in order. Each is a module whose `run` returns its section.
PAGES = {
    "composed": "measures generated methods own_rules quick",
    "people": "people teams diversity",
    "packing": "partitions capacities",
    "territories": "districts regions territories medoids",
    "duplicates": "linkage signed",
    "inertia": "inertia embeddings equal_sizes outliers",
    "diameter": "exact_peers scale touching_blobs hard fronts fewest",
    "links": "links conflicts noisy_links quality learned_metric graphs twosat",
    "feedback": "feedback learning page",
    "waiting": "waiting command_line limits",
    "papers": "first_paper second_paper",
}


def rewrite(page: Path, name: str, section: str) -> None:
    """Replace the section that ends with the benchmark's name, or add it at the end."""
    ending = f"Written by `python -m benchmarks {name}`."
    parts = [part.strip() for part in re.split("^(?=## )", page.read_text("utf-8"), flags=re.M)]
    at = next((at for at, part in enumerate(parts) if part.endswith(ending)), len(parts))
    parts[at : at + 1] = [f"{section.strip()}\n\n{ending}"]
    page.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def main(names: list[str]) -> None:
    pages = {name: page for page, own in PAGES.items() for name in own.split()}
    if unknown := [name for name in names if name not in pages]:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(pages)}.")
    for name in names or pages:
        section = importlib.import_module(f"benchmarks.{name}").run()
        rewrite(DOCS / f"{pages[name]}.md", name, section)
        print(section, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
