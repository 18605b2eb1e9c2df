"""The pages' routes, headers and errors."""

from flask import Blueprint, Flask, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from service.api import problems
from service.dashboard import calculator, nodes, overview, page, picture, session, workload

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)

blueprint = Blueprint("dashboard", __name__, template_folder="templates", static_folder="static")
blueprint.add_url_rule("/", view_func=overview.overview)
blueprint.add_url_rule("/workloads/<cluster>/<namespace>/<kind>/<path:name>", view_func=workload.workload)
blueprint.add_url_rule("/nodes", view_func=nodes.nodes)
blueprint.add_url_rule("/nodes/<cluster>/<path:name>", view_func=nodes.node)
blueprint.add_url_rule("/calculator", view_func=calculator.calculator, methods=["GET", "POST"])


def _error_page(error: Exception) -> ResponseReturnValue:
    status, errors, headers = problems.diagnose(error)
    if status == 401:
        return redirect(url_for("session.sign_in", next=request.full_path.rstrip("?")), 303)
    return render_template("error.html", title=problems.title_of(status), errors=errors), status, headers


def _secure(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = POLICY
    response.headers.setdefault("Cache-Control", "no-store")
    return response


for _each in (blueprint, session.blueprint):
    _each.register_error_handler(Exception, _error_page)
    _each.after_request(_secure)


def register_dashboard(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(
        link=page.link, pictures=picture.pictures, styles=picture.styles, demo=app.extensions["settings"].demo
    )
    app.register_blueprint(blueprint)
    app.register_blueprint(session.blueprint)
