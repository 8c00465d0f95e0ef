"""``satclust review``: a local page on which to answer about pairs."""

import logging
import secrets
import sys
import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import click

from satclust.cli.console import Exit
from satclust.errors import InputError


def serve(state: Path, port: int) -> Exit:
    """Serve until Ctrl-C."""
    if not (find_spec("flask") and find_spec("plotly")):
        raise InputError("The page needs Flask and Plotly: pip install 'satclust[review]'")
    from satclust.cli.review.desk import Desk
    from satclust.cli.review.server import listening

    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its log would repeat the token
    server = listening(Desk(state), token, port)
    address = f"http://127.0.0.1:{server.port}/?token={token}"
    click.echo(f"Open {address}\nPress Ctrl-C to stop.")
    with TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        if sys.stdout.isatty():  # by way of a private file, since anyone can read a command line
            page = Path(folder, "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        server.serve_forever()
    return Exit.OK
