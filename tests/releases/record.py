"""Records a release: `python -m tests.releases.record PODLEDGER NAME`, in a checkout of that release.

The release stores the history in an embedded Postgres of its own, backs it up, and is asked the questions.
"""

import argparse
import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import yaml

from tests.releases import history, questions
from tests.releases.exchanges import Caller
from tests.releases.help_pages import read_help_pages
from tests.releases.release import HERE, Release
from tests.releases.views import read_views
from tests.support.objects import ROOT
from tests.support.processes import Processes

VARIABLE = re.compile(r"`\$?([A-Z][A-Z_]{4,})[`=]")
NOT_SETTINGS = {"DELETE", "GRANT", "CALCULATOR_VERSION", "KUBE_PREFIX", "REQUIRE_TEST_TOOLS", "TEST_DATABASE_URL"}


def documented_settings():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    return sorted({name for page in pages for name in VARIABLE.findall(page.read_text())} - NOT_SETTINGS)


def embedded_database_url(data_dir):
    socket_dir = (data_dir / "postgres" / "postmaster.pid").read_text().splitlines()[4]
    return f"postgresql://podledger@/postgres?{urlencode({'host': socket_dir})}"


def record(program, release, processes):
    def run(*arguments):
        status, output, errors = processes.run(*arguments, program=program)
        assert status == 0, output + errors
        return output

    def exchanges(requests):
        return [{"request": sent, "reply": caller.reply_to(sent)} for sent in requests]

    server = processes.serve(program=program)
    secrets = {name: run("token", "create", name, *flags).strip() for name, flags in history.TOKENS.items()}
    run("token", "revoke", "revoked")
    caller = Caller(server, secrets)
    for fact in history.facts():
        caller.ok(fact)
    run("verify")
    run("backup", release.backup)
    release.backup.chmod(0o644)

    release.write("facts", history.facts())
    release.write("tokens", {"secrets": secrets, "listing": run("token", "list").splitlines()})
    release.write("reads", exchanges(questions.reads(caller)))
    release.write("views", read_views(embedded_database_url(processes.data_dir)))
    release.write("writes", exchanges(questions.writes()))
    release.write("metrics", caller.metric_names())
    release.write("openapi", yaml.safe_load(server.ok("/openapi.yaml")))
    release.write("help", read_help_pages(run))
    release.write("settings", documented_settings())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("podledger", type=Path, help="the release's executable")
    parser.add_argument("name", help="of its folder, starting with the schema's number: 0003, or 0003b")
    options = parser.parse_args()
    if not re.fullmatch(r"[0-9][-.\w]*", options.name) or (HERE / options.name).exists():
        parser.error("the name must start with a digit, and be new: a recorded release never changes")
    for name in list(os.environ):
        if name.startswith(("PODLEDGER_", "DATABASE_")):  # DATABASE_URL would put the history in someone's ledger
            del os.environ[name]
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    with TemporaryDirectory() as scratch, Processes(Path(scratch)) as processes:
        recording = Path(scratch, "recording")
        recording.mkdir()
        record(str(options.podledger.absolute()), Release(recording), processes)
        shutil.copytree(recording, HERE / options.name)


if __name__ == "__main__":
    main()
