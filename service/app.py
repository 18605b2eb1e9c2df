"""The Flask application."""

from flask import Flask, g, request

from service.api import health, problems, views
from service.api.specification import register_api
from service.kube.faults import NotFoundError
from service.ledger.context import Context
from service.settings import Settings
from service.store.database import Database


def create_app(database: Database, settings: Settings) -> Flask:
    app = Flask("service", static_folder=None)
    app.json = views.MsgspecProvider(app)
    app.url_map.merge_slashes = False
    app.extensions.update(database=database, settings=settings)
    app.register_error_handler(Exception, problems.problem_response)
    app.teardown_request(views.end_turn)

    @app.before_request
    def begin() -> None:
        if "\0" in request.path:
            raise NotFoundError("no name holds a NUL character")
        g.context = Context(database, prices=settings.prices)

    app.register_blueprint(health.blueprint)
    register_api(app)
    return app


if __name__ == "__main__":  # `make openapi`
    print(create_app(Database("postgresql://"), Settings()).test_client().get("/openapi.yaml").text, end="")
