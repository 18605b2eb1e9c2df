"""On a release's backup, today's podledger gives all that the release gave."""

import re
from itertools import islice

from tests.releases.comparison import reply_losses, view_losses
from tests.releases.exchanges import get, title
from tests.releases.views import read_views


def losses(service, exchanges):
    """The first few of each reply, as lines."""
    replies = ((each, service.reply_to(each["request"])) for each in exchanges)
    return [
        f"{title(each['request'])}: {loss}"
        for each, new in replies
        for loss in islice((loss for loss in reply_losses(each["reply"], new) if not is_correction(loss, new)), 3)
    ]


def is_correction(loss, new):
    """Whether the release's figure was wrong."""
    # It compared windows of which history had only a part. The fields must stay, and a test below has the figures.
    is_a_figure = (" became " in loss and not loss.startswith(("status", "header"))) or re.search(
        r"/gpu (is|was) ", loss
    )
    was_cut = is_a_figure and "windows-cut" in str(new)
    # It let a snapshot of one namespace advance all the others.
    return was_cut or loss.endswith("as_of: '2025-04-13T00:00:00Z' became '2025-04-12T00:00:00Z'")


def assert_none(lines):
    assert not lines, "\n".join([f"{len(lines)} losses", *lines[:100]])


def test_every_read(release, service):
    assert_none(losses(service, release.read("reads")))


def test_changes_that_were_cut_have_the_figures_of_the_parts_that_they_name(service):
    changes = service.ok(get("/v1/reports/changes", group_by="cluster", to="2025-04-10", window="20d"))
    rows = {row["cluster"]: row["pod_hours"] for row in changes["rows"]}
    assert changes["cut"]
    for cut in changes["cut"]:
        for part, span in (("before", cut["previous"]), ("after", cut)):
            plain = service.ok(get("/v1/reports", cluster=cut["cluster"], to=span["to"], **{"from": span["from"]}))
            assert rows[cut["cluster"]][part] == plain["total"]["pod_hours"]


def test_every_write_and_then_every_metric(release, service):
    assert_none(losses(service, release.read("writes")))
    assert_none(sorted(set(release.read("metrics")) - set(service.metric_names())))


def test_every_row_of_every_view(release, upgraded_url):
    assert_none(list(view_losses(release.read("views"), read_views(upgraded_url))))


def test_sending_the_whole_history_again_changes_nothing(release, service, upgraded_url):
    for fact in release.read("facts"):
        service.ok(fact)
    assert_none(losses(service, release.read("reads")))
    assert_none(list(view_losses(release.read("views"), read_views(upgraded_url))))


def test_tokens_are_listed_as_they_were(release, upgraded_url, processes):
    old = [line.split() for line in release.read("tokens")["listing"]]
    new = [line.split() for line in processes.run("token", "list", DATABASE_URL=upgraded_url)[1].splitlines()]
    assert [words[: len(before)] for before, words in zip(old, new, strict=True)] == old


def test_the_recording_has_a_success_on_every_route(release):
    succeeded = [
        f"{each['request']['method'].lower()} {each['request']['url'].partition('?')[0]}"
        for each in release.read("reads") + release.read("writes")
        if each["reply"]["status"] < 300
    ]
    paths = release.read("openapi")["paths"]
    routes = [f"{method} {path}" for path in paths for method in paths[path] if method != "parameters"]
    patterns = {route: re.compile(re.sub(r"{\w+}", "[^/]+", route)) for route in routes}
    assert [route for route, pattern in patterns.items() if not any(map(pattern.fullmatch, succeeded))] == []
