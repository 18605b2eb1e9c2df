import pytest
from playwright.sync_api import expect

from tests.support.browsing import show, tile
from tests.support.team_fleet import DAY

CACHE = "/workloads/prod/sessions/StatefulSet/cache"


def period(page):
    window = page.get_by_label("Window", exact=True).locator("option:checked").inner_text()
    return window, page.get_by_label("From").input_value(), page.get_by_label("To, included").input_value()


def test_the_last_day_is_included_and_the_heading_names_the_zone(page, fleet):
    page.goto(fleet.url + CACHE)
    assert period(page) == ("Last 7 days", "", "")
    page.get_by_label("From").fill("2025-06-02")
    page.get_by_label("To, included").fill("2025-06-03 ")
    page.get_by_label("Time zone").fill("utc")
    show(page)
    assert (period(page), tile(page, "Memory")) == (("These dates:", "2025-06-02", "2025-06-03"), "14,400")
    expect(page.locator("h1")).to_contain_text("2025-06-02 to 2025-06-03, both included (UTC)")
    page.get_by_label("Window", exact=True).select_option("24h")
    assert period(page) == ("Last 24 hours", "", "")


@pytest.mark.parametrize(
    ("query", "shown", "gib_hours"),
    [
        ("window=7d&from=2025-06-02&to=2025-06-03", ("2025-06-02", "2025-06-02"), "4,800"),
        ("window=24h&to=2025-06-04", ("2025-06-03", "2025-06-03"), "9,600"),
        ("from=2025-06-03&to=2025-06-03T12:00&tz=Asia/Tokyo", ("2025-06-03", "2025-06-03 12:00:00+09:00"), "3,000"),
        ("from=2025-06-04&to=now", ("2025-06-04", "now"), "9,600"),
    ],
)
def test_an_old_link_keeps_its_meaning_and_so_does_show(page, fleet, query, shown, gib_hours):
    page.goto(f"{fleet.url}{CACHE}?{query}")
    assert (period(page), tile(page, "Memory")) == (("These dates:", *shown), gib_hours)
    show(page)
    assert (period(page), tile(page, "Memory")) == (("These dates:", *shown), gib_hours)


def test_after_back_the_form_is_that_of_the_figures(page, fleet):
    page.goto(f"{fleet.url}/?{DAY}&namespace=vision")
    page.get_by_label("Namespace").fill("sessions")
    page.get_by_label("Window", exact=True).select_option("30d")
    show(page)
    page.go_back()
    assert tile(page, "GPU") == "96"
    expect(page.get_by_label("Namespace")).to_have_value("vision")
    assert period(page) == ("These dates:", "2025-06-03", "2025-06-03")


@pytest.mark.parametrize(
    ("label", "text", "message"),
    [
        ("Time zone", "Europe/Berlni", "try Europe/Berlin"),
        ("From", "3.6.2025", "is not a time"),
        ("From", "2025-07-01", "must be before"),
        ("To, included", "2025-06-31", "is not a time"),
        ("Labels", "team in (a", "team in (a"),
    ],
)
def test_a_mistake_is_named_beside_its_field_and_kept(page, fleet, label, text, message):
    page.goto(f"{fleet.url}/?{DAY}&namespace=shop")
    page.get_by_label(label, exact=True).fill(text)
    show(page)
    field = page.get_by_label(label, exact=True)
    assert (field.input_value(), page.get_by_label("Namespace").input_value()) == (text, "shop")
    assert message in page.locator(f"#{field.get_attribute('aria-describedby')}").inner_text()
    assert page.locator(".tiles, table").count() == 0


def test_another_zone_keeps_a_nodes_moment(page, fleet):
    page.goto(f"{fleet.url}/nodes/prod/special?at=2025-06-02T23:30")
    page.get_by_label("Time zone").fill("asia/tokyo")
    show(page)
    expect(page.locator("h1")).to_contain_text("at 2025-06-03 08:30:00 (Asia/Tokyo)")
    expect(page.get_by_role("link", name="cache-0")).to_be_visible()
    page.get_by_label("Moment").fill("now")
    show(page)
    expect(page.get_by_role("link", name="cache-1")).to_be_visible()


def test_namespaces_and_labels_are_offered(page, fleet):
    def offered(label):
        return page.get_by_label(label, exact=True).evaluate("e => [...(e.list ?? e).options].map((o) => o.value)")

    page.goto(fleet.url)
    assert {"shop", "t21"} < set(offered("Namespace"))
    assert "team=vision" in offered("Labels")
    assert offered("Group by")[-4:] == ["inherited_label:team", "label:team", "namespace_label:team", "node_label:pool"]
