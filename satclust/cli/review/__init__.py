"""``satclust review``: a local page on which to finish a plan."""

import secrets
import sys
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import click

from satclust.cli.console import Exit
from satclust.errors import InputError


def require_flask() -> None:
    if not find_spec("flask"):
        raise InputError("The page needs Flask: pip install 'satclust[review]'")


def serve(states: Mapping[str, Callable[[], Path]], port: int) -> Exit:
    """Serve some states by their titles until Ctrl-C. All but the first are made when asked for."""
    from satclust.cli.review.server import listening

    token = secrets.token_urlsafe(24)
    server = listening(states, token, port)
    address = f"http://127.0.0.1:{server.port}/?token={token}"
    click.echo(f"Open {address}\nPress Ctrl-C to stop.")
    with TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        if sys.stdout.isatty():  # by way of a private file, since anyone can read a command line
            page = Path(folder, "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        server.serve_forever()
    return Exit.OK
