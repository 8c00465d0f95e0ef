"""``satclust review`` and ``demo --review``: find or start the states, and serve the page."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile, is_zipfile

from satclust.cli import feedback, samples
from satclust.cli.console import Exit, show
from satclust.cli.options import Options
from satclust.cli.review import require_flask, serve
from satclust.cli.session import Session
from satclust.errors import InputError
from satclust.files.text import read_bytes

SUFFIX = ".satclust"


def run(options: Options, state: Path | None, port: int) -> Exit:
    """The same command again resumes where it was left."""
    require_flask()
    if _is_state(options.points):
        if state or options != Options(options.points):
            raise InputError(f"{options.points} is a saved state, so only --port applies to it.")
        path = options.points
    else:
        path, origin = state or options.points.with_suffix(SUFFIX), _digest(options)
        if not path.exists():
            if (status := feedback.start(options, path, origin)) is not Exit.OK:
                return status
        elif Session.load(path).origin == origin:
            show([f"Resuming {path}."], {}, as_json=False)
        else:
            raise InputError(
                f"{path} holds a plan from other files or options. Open it with: satclust review "
                f"{path}. Or start a new one with --state and another name."
            )
    return serve({path.name: lambda: path}, port)


def _is_state(path: Path) -> bool:
    if path.suffix in (SUFFIX, ".state"):
        return True
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return "manifest.npy" in archive.namelist()


def _digest(options: Options) -> str:
    """It leaves out the effort, which does not change the job."""
    digest = hashlib.sha256(repr(replace(options, time_limit=None, jobs=-1)).encode())
    for path in options.inputs:
        digest.update(read_bytes(path))
    return digest.hexdigest()


def demo() -> Exit:
    """Serve three made-up jobs, from state files that are then thrown away."""
    require_flask()
    with TemporaryDirectory() as folder:
        states = {title: partial(make, Path(folder)) for title, make in samples.JOBS.items()}
        show(["The data is made up, and your changes are not kept."], {}, as_json=False)
        return serve(states, 0)
