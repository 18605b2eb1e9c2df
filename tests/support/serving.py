"""One real server for a whole test module, whose tests each use a cluster of their own."""

from contextlib import contextmanager

from tests.support.processes import Processes, new_database


@contextmanager
def shared_server(postgres, folder):
    with new_database(postgres) as url, Processes(folder) as processes:
        yield processes.serve(DATABASE_URL=url)
