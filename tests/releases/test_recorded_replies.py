"""On a release's backup, today's podledger gives all that the release gave."""

import re
from itertools import islice

from tests.releases.comparison import reply_losses, view_losses
from tests.releases.exchanges import title
from tests.releases.views import read_views


def losses(service, exchanges):
    """The first few of each reply, as lines."""
    return [
        f"{title(each['request'])}: {loss}"
        for each in exchanges
        for loss in islice(reply_losses(each["reply"], service.reply_to(each["request"])), 3)
    ]


def assert_none(lines):
    assert not lines, "\n".join([f"{len(lines)} losses", *lines[:100]])


def test_every_read(release, service):
    assert_none(losses(service, release.read("reads")))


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
