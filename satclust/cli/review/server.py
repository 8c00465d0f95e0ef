"""The page's routes, and who may use them."""

import logging
import secrets
import socket
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from satclust.cli.console import in_flags
from satclust.cli.review import board, downloads
from satclust.cli.review.actions import Actions
from satclust.cli.review.desk import Desk
from satclust.cli.review.picture import picture
from satclust.errors import InputError
from satclust.plots.canvas import COLOURS
from satclust.templating import fill

States = Mapping[str, Callable[[], Path]]
"""By the title of each job that is served, what makes its state file."""
_SCRIPTS = "review.js", "board.js", "map.js", "rules.js"
_ASSETS = dict.fromkeys(_SCRIPTS, "text/javascript") | {"review.css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def listening(states: States, token: str, port: int) -> BaseWSGIServer:
    """A server on loopback, at that port or, for 0, a free one."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its log would repeat the token
    with socket.create_server(("127.0.0.1", port)) as bound:
        port = bound.getsockname()[1]
        app = application(states, token, port)
        return make_server("127.0.0.1", port, app, threaded=True, fd=bound.fileno())


def application(states: States, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 100_000
    hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    @app.before_request
    def guard() -> None:
        """The host stops DNS rebinding, the origin other sites, and the token other users."""
        own = f"http://{request.host}"
        if request.host not in hosts or request.headers.get("Origin", own) != own:
            abort(403, "This page serves only itself, on this machine.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the address that satclust printed, with its token.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Exception)
    def complain(error: Exception) -> tuple[Response, int]:
        sentence, status = _in_a_sentence(error)
        return jsonify(error=sentence), status

    first = next(iter(states))
    opened, opening = {first: Desk(states[first]())}, Lock()

    def job() -> str:
        title = request.args.get("job") or first
        return title if title in states else abort(404)

    def desk() -> Desk:
        with opening:
            if job() not in opened:
                opened[job()] = Desk(states[job()]())
            return opened[job()]

    def sent() -> dict[str, Any]:
        given = request.get_json()
        return given if isinstance(given, dict) else abort(400)

    @app.get("/")
    def page() -> str:
        return fill("review.html", token=token, job=job(), jobs=list(states), scripts=_SCRIPTS)

    @app.get("/assets/<name>")
    def asset(name: str) -> Response:
        kind = _ASSETS.get(name) or abort(404)
        return Response(files("satclust").joinpath("templates", name).read_bytes(), mimetype=kind)

    @app.get("/download/<name>")
    def download(name: str) -> Response:
        kind = downloads.KINDS.get(name) or abort(404)
        with desk().reading() as actions:
            content = downloads.download(actions.view, actions.checks, name)
        attached = {"Content-Disposition": f"attachment; filename={name}"}
        return Response(content, mimetype=kind, headers=attached)

    @app.get("/version")
    def version() -> Any:
        return {"version": desk().on_disk()}

    @app.post("/read/<part>")
    def read(part: str) -> Any:
        reader, own = _PARTS.get(part) or abort(404), desk()
        with own.reading() as actions:
            return reader(actions, sent()) | {"version": own.version}

    @app.post("/do/<action>")
    def change(action: str) -> Any:
        return desk().change(action, sent())

    return app


def _in_a_sentence(error: Exception) -> tuple[str, int]:
    """What to tell the person, and the status of the response."""
    if isinstance(error, HTTPException):
        unknown = "satclust cannot answer what the page has asked. Reload the page."
        return str(error.description) if error.code == 403 else unknown, error.code or 500
    if isinstance(error, InputError):
        message = in_flags(str(error))
        ending = "" if message[-1] in ".?^" else "."
        return message[0].upper() + message[1:] + ending, 409
    if isinstance(error, OSError):
        return (
            f"The file could not be used, and nothing was changed: {error.strerror or error}.",
            409,
        )
    logging.error("A request has failed.", exc_info=error)
    return "Something went wrong, and nothing was changed. The terminal has the details.", 500


def _overview(actions: Actions, given: dict[str, Any]) -> dict[str, Any]:
    view, search = actions.view, actions.improving
    return board.status(view, actions.checks) | {
        "points": view.checksum,
        "columns": view.columns,
        "colours": COLOURS,
        "learns": view.learns,
        "is_map": view.is_map,
        "drawn": view.data.has_distances or view.has_places,
        "searching": bool(search and search.running),
        "board": board.cards(view, actions.checks, given) if given.get("board") else None,
    }


def _people(actions: Actions, given: dict[str, Any]) -> dict[str, Any]:
    rows = actions.view.rows(given.get("rows"))[:2]
    return {"people": [board.person(actions.view, actions.checks, row) for row in rows]}


def _labels(actions: Actions, given: dict[str, Any]) -> dict[str, Any]:
    view = actions.view
    checked = actions.checks.of(view.labels)
    sizes = np.bincount(checked.labels + 1)
    used = (np.flatnonzero(sizes)[: board.CARDS] - 1).tolist()
    legend = [[c, view.title(c), int(sizes[c + 1]), checked.totals(c)] for c in used]
    marks = {"locked": view.locked.tolist(), "marked": [*checked.marked, *view.session.draft]}
    return {"labels": checked.labels.tolist(), "legend": legend} | marks


def _search(actions: Actions, given: dict[str, Any]) -> dict[str, Any]:
    if given.get("stop") and actions.improving:
        actions.improving.stop()
    return actions.searched()


_PARTS: dict[str, Callable[[Actions, dict[str, Any]], dict[str, Any]]] = {
    "overview": _overview,
    "people": _people,
    "labels": _labels,
    "search": _search,
    "preview": Actions.preview,
    "picture": lambda actions, _: picture(actions.view),
    "question": lambda actions, _: {"question": actions.view.question()},
    "rules": lambda actions, given: actions.rules.listing(str(given.get("search", ""))),
}
