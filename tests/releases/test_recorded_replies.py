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
        for loss in islice((loss for loss in reply_losses(each["reply"], new) if not is_correction(loss, each, new)), 3)
    ]


def is_correction(loss, exchange, new):
    """Whether the release's figure was wrong."""
    # It compared windows of which history had only a part. The fields must stay, and a test below has the figures.
    is_a_figure = (" became " in loss and not loss.startswith(("status", "header"))) or re.search(
        r"/gpu (is|was) ", loss
    )
    was_cut = is_a_figure and "windows-cut" in str(new)
    # It asked for a token without the slash, against its own manual.
    if exchange["request"]["url"] == "/docs" and loss.startswith("status: 401 became 200"):
        return True
    # The field is there to rise.
    if re.search(r"\.calculator: '?1'? became '?2'?$", loss):
        return True
    if exchange["request"]["url"].startswith("/v1/diff") and is_corrected_diff(loss, exchange["reply"], new):
        return True
    # It let a snapshot of one namespace advance all the others.
    return was_cut or loss.endswith("as_of: '2025-04-13T00:00:00Z' became '2025-04-12T00:00:00Z'")


def is_corrected_diff(loss, old, new):
    """The release gave a rollout's old pods the new size, and warned of less. A test below has the peaks."""
    if isinstance(old["body"], str) and loss.startswith("body: "):
        is_new = re.compile(r"Read this first|maybe-injected|quota-partly-checked").search
        kept = " ".join(line for line in new["body"].splitlines() if not is_new(line))
        return kept.replace("19200m", "20").split() == old["body"].split()
    return re.search(r"\.peak(_requests\.\w+)?: \S+ became |items\[1]\.warnings: 0 items became 1", loss)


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


def test_a_diff_peaks_with_the_old_pods_at_their_own_size(release, service):
    url = "/v1/diff?cluster=prod&namespace=shop&format=json"
    diff = service.ok(next(each["request"] for each in release.read("reads") if each["request"]["url"] == url))
    assert [item["after"]["totals"]["peak_requests"] for item in diff["items"][:2]] == [
        {"cpu": "14", "memory": "2560Mi"},  # four new pods of 3 cores and an old one of 2, each of 512Mi
        {"cpu": "3200m", "memory": "1792Mi"},  # two old pods of 1100m and 640Mi, and a new one of 1 core and 512Mi
    ]
    assert diff["totals"]["after"]["peak_requests"]["cpu"] == "19200m"  # with two of 500m and one of 1 core
    assert [warning["code"] for warning in diff["items"][1]["warnings"]] == ["maybe-injected"]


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
