"""No route, parameter, field, command or flag of a release has gone."""

import pytest
import yaml

from tests.releases.help_pages import command_promises, read_help_pages
from tests.releases.openapi_promises import api_promises, broken_promises
from tests.releases.release import RELEASES
from tests.support.processes import Processes
from tests.support.serving import shared_server


@pytest.fixture(scope="module")
def todays_openapi(postgres, tmp_path_factory):
    with shared_server(postgres, tmp_path_factory.mktemp("openapi")) as server:
        return yaml.safe_load(server.ok("/openapi.yaml"))


@pytest.fixture(scope="module")
def todays_help(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("help"))
    return read_help_pages(lambda *arguments: processes.run(*arguments)[1])


def test_the_first_release_is_found():
    assert RELEASES[0].folder.name == "0002"  # with none, pytest would skip every test of a release


def test_routes_parameters_and_fields(release, todays_openapi):
    promised = api_promises(release.read("openapi"))
    assert "GET /v1/reports 200 application/json $.rows[].resources.*.unit = cores" in promised
    assert sorted(broken_promises(release.read("openapi"), todays_openapi)) == []


def test_commands_and_flags(release, todays_help):
    promised = command_promises(release.read("help"))
    assert "podledger token create --scope admin" in promised
    assert sorted(promised - command_promises(todays_help)) == []
