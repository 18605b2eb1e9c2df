"""The pages' routes."""

from flask import Blueprint, Flask

from service.dashboard import errors, links, picture, session
from service.dashboard.headers import with_page_headers
from service.dashboard.pages import (
    bill,
    calculator,
    capacity,
    node,
    nodes,
    overview,
    pod,
    quotas,
    rightsizing,
    statement,
    unbounded,
    workload,
)

MENU = {
    "overview": "Overview",
    "bill": "Bill",
    "capacity": "Capacity",
    "nodes": "Nodes",
    "quotas": "Quotas",
    "rightsizing": "Right-sizing",
    "unbounded": "Unbounded",
    "calculator": "Calculator",
}

blueprint = Blueprint("dashboard", __name__, template_folder="templates", static_folder="static")
blueprint.add_url_rule("/", view_func=overview.overview)
blueprint.add_url_rule("/bill", view_func=bill.bill)
blueprint.add_url_rule("/statements/<name>", view_func=statement.statement)
blueprint.add_url_rule("/capacity", view_func=capacity.capacity)
blueprint.add_url_rule("/quotas", view_func=quotas.quotas)
blueprint.add_url_rule("/rightsizing", view_func=rightsizing.rightsizing)
blueprint.add_url_rule("/unbounded", view_func=unbounded.unbounded)
blueprint.add_url_rule("/workloads/<cluster>/<namespace>/<kind>/<path:name>", view_func=workload.workload)
blueprint.add_url_rule("/pods/<int:item_id>", view_func=pod.pod)
blueprint.add_url_rule("/nodes", view_func=nodes.nodes)
blueprint.add_url_rule("/nodes/<cluster>/<path:name>", view_func=node.node)
blueprint.add_url_rule("/calculator", view_func=calculator.calculator, methods=["GET", "POST"])


for _each in (blueprint, session.blueprint):
    _each.register_error_handler(Exception, errors.error_page)
    _each.after_request(with_page_headers)


def register_dashboard(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(
        menu=MENU,
        menu_link=links.menu_link,
        same_page=links.same_page,
        picture=picture,
        kind_of=lambda block: type(block).__name__,
        demo=app.extensions["settings"].demo,
    )
    app.register_blueprint(blueprint)
    app.register_blueprint(session.blueprint)
