"""The pages in real Chromium, on the demo. Any console error, or request to another origin, fails the test."""

import csv
import io

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.objects import SIDECAR, at, pod
from tests.support.processes import Processes
from tests.support.tools import require

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PAGES = [
    "/",
    "/?window=30d&group_by=inherited_label:team&idle=share&share=kube-system&tz=Asia/Tokyo",
    "/workloads/demo/shop/Deployment/web",
    "/nodes",
    "/nodes/demo/general-1",
    "/calculator",
    "/sign-in",
]


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("demo")) as processes:
        yield processes.serve("--demo", DATABASE_URL="postgresql://nobody@/never-used?host=/nowhere").url


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: "http://127.0.0.1:" in request.url or problems.append(request.url))
        yield page
    assert problems == []


def column(page, table, index=0):
    return page.locator(f"[data-table={table}] tbody td:nth-child({index + 1}) > :is(a, span)").all_inner_texts()


@pytest.mark.parametrize("path", PAGES)
def test_each_page_fits_a_narrow_dark_screen_under_a_strict_policy(page, demo, path):
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    response = page.goto(demo + path)
    assert (response.status, response.headers["content-security-policy"][:18]) == (200, "default-src 'none'")
    assert page.locator("canvas").count() == page.locator("[data-chart]").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    expect(page.get_by_text("Demo data")).to_be_visible()


def test_from_a_label_to_a_workload_to_a_node(page, demo):
    page.goto(demo)
    page.get_by_label("Window").select_option("30d")
    page.get_by_label("Group by").select_option("label:app")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.keyboard.press("Enter")
    page.wait_for_url("**/?window=30d&tz=Europe%2FBerlin&group_by=label%3Aapp")
    page.locator("[data-table=top]").get_by_role("link", name="checkout").click()
    expect(page.get_by_label("Labels")).to_have_value("app=checkout")
    page.locator("[data-table=top]").get_by_role("link", name="checkout").click()
    expect(page.get_by_text("CPU: 1700m, set by init container migrate")).to_be_visible()
    assert column(page, "revisions", 2) == ["sidecar istio-proxy added", "first seen"]
    newest = column(page, "pods")[0]
    page.locator("[data-table=pods] tbody a").first.click()
    expect(page.get_by_role("link", name=newest)).to_be_visible()
    assert "tz=Europe" in page.url


def test_from_a_teams_bill_to_its_workloads(page, demo):
    page.goto(f"{demo}/?window=lastmonth&group_by=inherited_label:team&idle=share&share=kube-system")
    page.locator("[data-table=top]").get_by_role("link", name="search").click()
    page.wait_for_url("**/*inherited_selector=team%3Dsearch*")
    assert sorted(column(page, "top")) == ["ranker", "search"]


def test_a_table_sorts_by_keyboard_and_downloads_with_text_as_text(page, processes, empty_database_url):
    server = processes.serve(DATABASE_URL=empty_database_url)
    page.goto(server.url)
    expect(page.get_by_text("podledger push")).to_be_visible()
    server.ok(
        f"/v1/ingest?observed_at={at(1)}",
        [pod(cpu, cpu, labels={"team": team}) for cpu, team in (("9", "=1+1"), ("10", "b"))],
    )
    page.goto(f"{server.url}/?from={at(0)}&to={at(1)}&group_by=label:team")
    assert column(page, "top") == ["b", "=1+1"]
    page.locator("[data-table=top]").get_by_role("button", name="core-hours").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    page.reload()
    with page.expect_download() as download:
        page.get_by_label("Download Who reserves the most").click()
    rows = csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [row[:2] for row in rows] == [["team", "core-hours"], ["'=1+1", "9.0"], ["b", "10.0"]]


def test_the_calculator(page, demo):
    page.goto(f"{demo}/calculator")
    for text, expected in (
        (SIDECAR, "CPU: 500m"),
        (SIDECAR.replace("300Mi}", "300MB}"), "did you mean 300M or 300Mi?"),
    ):
        page.locator("textarea").fill(text)
        page.get_by_role("button", name="Calculate").click()
        expect(page.get_by_text(expected)).to_be_visible()


def test_sign_in_honours_the_tokens_limits(page, processes, empty_database_url):
    server = processes.serve(DATABASE_URL=empty_database_url)
    server.ok("/v1/ingest", [pod("a", owner="ours", namespace="shop"), pod("b", owner="theirs")])
    secret = processes.run("token", "create", "shop", "--namespace", "shop", DATABASE_URL=empty_database_url)[1]
    page.goto(f"{server.url}/?window=24h")
    for attempt, expected in (("wrong", "not valid"), (secret, "Sign out shop")):
        page.get_by_label("Token").fill(attempt.strip())
        page.keyboard.press("Enter")
        expect(page.get_by_text(expected)).to_be_visible()
    assert (page.url, column(page, "top")) == (f"{server.url}/?window=24h", ["ours"])
    page.get_by_text("Sign out shop").click()
    page.wait_for_url("**/sign-in")
    page.goto(server.url)
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_api_docs_load_nothing_from_outside(page, demo):
    page.goto(f"{demo}/docs")
    expect(page.get_by_text("Store one pod or manifest")).to_be_visible()
