import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.objects import ROOT, SIDECAR, at
from tests.support.processes import children, is_running, wait_for

REPORT = f"/v1/workloads/default/default/Pod/sidecar/report?from={at(0)}&to={at(20)}"


def store(server):
    server.ok(f"/v1/pods?observed_at={at(0)}", SIDECAR)


def core_hours(server):
    return server.ok(REPORT)["total"]["resources"]["cpu"]["request_hours"]


def test_ctrl_c_stops_everything_and_the_data_stays(processes):
    server = processes.serve(workers=3)
    store(server)
    wait_for(lambda: server.log.read_text().count("Booting worker") == 3)
    assert [core_hours(server) for _ in range(20)] == [10] * 20
    started = [processes.postgres_pid(), *children(server.process.pid)]
    assert server.stop() == 0
    assert not any(map(is_running, started))
    assert "SIGKILL" not in server.log.read_text()
    assert core_hours(processes.serve()) == 10


@pytest.mark.parametrize("victims", ["the master", "all but postgres", "everything"])
def test_the_data_is_there_after_kill_9(processes, victims):
    server = processes.serve()
    store(server)
    postgres, others = processes.postgres_pid(), children(server.process.pid)
    doomed = {"the master": [], "all but postgres": others, "everything": [*others, postgres]}[victims]
    for pid in (server.process.pid, *doomed):
        os.kill(pid, signal.SIGKILL)
    server.process.wait()
    assert core_hours(processes.serve(port=server.log.read_text().split("127.0.0.1:")[1][:5])) == 10
    wait_for(lambda: not is_running(postgres), "the old Postgres to be gone")


def test_database_url_selects_the_users_postgres(processes, empty_database_url):
    server = processes.serve(DATABASE_URL=empty_database_url.replace("postgresql://", "postgres://"))
    store(server)
    assert core_hours(server) == 10
    assert not processes.data_dir.exists()


def test_a_database_that_cannot_be_reached_is_named_without_its_password(processes, tmp_path):
    status, _, error = processes.run("serve", DATABASE_URL=f"postgresql://me:hunter2@/ledger?host={tmp_path}")
    assert (status, "cannot use the database" in error, "hunter2" in error, "Traceback" in error) == (
        2,
        True,
        False,
        False,
    )


def test_the_wheel_does_the_main_job_outside_the_checkout(processes, tmp_path):
    uv = shutil.which("uv", path=Path(sys.executable).parent)
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", tmp_path / "venv/bin/python", *tmp_path.glob("*.whl")]
    subprocess.run([*install, "--constraints", ROOT / "requirements/runtime.txt"], check=True)
    server = processes.serve(program=tmp_path / "venv/bin/podledger")
    store(server)
    assert core_hours(server) == 10
    assert "swagger" in server.ok("/docs/")
