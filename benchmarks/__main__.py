"""`python -m benchmarks [NAME ...]` reruns benchmarks and rewrites their pages in docs/."""

import importlib
import pkgutil
import sys
from pathlib import Path

HERE = Path(__file__).parent


def main(names: list[str]) -> None:
    for name in names or [module.name for module in pkgutil.iter_modules([str(HERE)])]:
        module = importlib.import_module(f"benchmarks.{name}") if name != "__main__" else None
        if hasattr(module, "run"):
            page = f"{module.run().strip()}\n\nWritten by `python -m benchmarks {name}`.\n"
            (HERE.parent / "docs" / "benchmarks" / f"{name}.md").write_text(page, encoding="utf-8")
            print(page, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
