import uuid

import pytest

from tests.support.collecting import Scene
from tests.support.control_plane import ControlPlane
from tests.support.processes import Processes, free_port, new_database


@pytest.fixture(scope="package")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as running:
        running.add_node("node-1", "64")
        yield running


@pytest.fixture(scope="package")
def server(plane, postgres, tmp_path_factory):
    with new_database(postgres) as url, Processes(tmp_path_factory.mktemp("server")) as started:
        yield started.serve(DATABASE_URL=url)


@pytest.fixture
def scene(plane, server, processes):
    plane.add_namespace(name := f"test-{uuid.uuid4().hex[:8]}")
    return Scene(plane, server, processes, name)


@pytest.fixture
def start_own_server(empty_database_url, processes, scene):
    """Each call starts podledger again, on the same port and database."""
    port = free_port()

    def start(*arguments):
        scene.server = processes.serve(*arguments, port=port, DATABASE_URL=empty_database_url)
        scene.url = scene.server.url

    return start
