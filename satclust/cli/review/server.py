"""The page's routes, and who may use them."""

import secrets
import socket
from importlib.resources import files
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from satclust.cli.console import in_flags
from satclust.cli.review.desk import Desk
from satclust.errors import InputError
from satclust.templating import fill

_ASSETS = {
    "review.js": ("satclust", "templates/review.js", "text/javascript"),
    "review.css": ("satclust", "templates/review.css", "text/css"),
    "plotly.js": ("plotly", "package_data/plotly.min.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def listening(desk: Desk, token: str, port: int) -> BaseWSGIServer:
    """A server on loopback, at that port or, for 0, a free one."""
    with socket.create_server(("127.0.0.1", port)) as bound:
        port = bound.getsockname()[1]
        app = application(desk, token, port)
        return make_server("127.0.0.1", port, app, threaded=True, fd=bound.fileno())


def application(desk: Desk, token: str, port: int) -> Flask:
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

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def complain(error: Exception) -> tuple[Response, int]:
        return jsonify(error=in_flags(str(error))), 409

    @app.get("/")
    def page() -> str:
        return fill("review.html", token=token, title=desk.path.name)

    @app.get("/assets/<name>")
    def asset(name: str) -> Response:
        package, path, kind = _ASSETS.get(name) or abort(404)
        return Response(files(package).joinpath(path).read_bytes(), mimetype=kind)

    @app.get("/labels.csv")
    def download() -> Response:
        with desk.reading() as view:
            attached = {"Content-Disposition": "attachment; filename=labels.csv"}
            return Response(view.labelled(), mimetype="text/csv", headers=attached)

    @app.get("/api/overview")
    def overview() -> Any:
        with desk.reading() as view:
            return view.overview() | {"version": desk.version}

    @app.get("/api/records")
    def records() -> Any:
        with desk.reading() as view:
            return [view.record(row) for row in request.args.getlist("row", int)[:2]]

    @app.get("/api/members")
    def members() -> Any:
        given = request.args
        cluster, offset = given.get("cluster", type=int), max(given.get("offset", 0, int), 0)
        with desk.reading() as view:
            return view.members(
                cluster, given.get("search", ""), given.get("order") == "doubtful", offset
            )

    @app.get("/api/constraints")
    def constraints() -> Any:
        with desk.reading() as view:
            return view.constraints(request.args.get("search", ""))

    @app.get("/api/picture")
    def picture() -> Any:
        with desk.reading() as view:
            return view.picture(
                request.args.getlist("box", float), request.args.getlist("row", int)
            )

    @app.post("/api/<action>")
    def change(action: str) -> Any:
        given = request.get_json()
        return desk.change(action, given) if isinstance(given, dict) else abort(400)

    return app
