from urllib.parse import urlsplit

import pytest

from tests.releases.exchanges import Caller
from tests.releases.release import RELEASES
from tests.releases.restoring import restore
from tests.support.processes import Processes, new_database


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def upgraded_template(release, postgres, tmp_path_factory):
    """The name of a database with the release's backup, restored and migrated by today's podledger."""
    with new_database(postgres) as url, Processes(tmp_path_factory.mktemp("upgrade")) as processes:
        restore(release.backup, url)
        status, _, errors = processes.run("migrate", DATABASE_URL=url)
        assert status == 0, errors
        yield urlsplit(url).path.lstrip("/")


@pytest.fixture
def upgraded_url(upgraded_template, postgres):
    """A copy that the test may change."""
    with new_database(postgres, copy_of=upgraded_template) as url:
        yield url


@pytest.fixture
def service(release, upgraded_url, processes):
    """Today's service on that copy. Whatever the test does, `podledger verify` must be clean afterwards."""
    yield Caller(processes.serve(DATABASE_URL=upgraded_url), release.read("tokens")["secrets"])
    status, output, errors = processes.run("verify", DATABASE_URL=upgraded_url)
    assert status == 0, output + errors
