"""Reads the dashboard's pages in Chromium."""

import csv
import io
import json


def rows(page, table, part="tbody"):
    """Gives the main text of each cell, by its heading."""
    script = """rows => rows.map(row => Object.fromEntries([...row.querySelectorAll("[data-label]")].map(
        cell => [cell.dataset.label, cell.querySelector("a, span").textContent])))"""
    return page.locator(f"[data-table={table}] {part} tr").evaluate_all(script)


def column(page, table, title, part="tbody"):
    return [row.get(title) for row in rows(page, table, part)]


def follow(page, table, name):
    with page.expect_navigation():
        page.locator(f"[data-table={table}]").get_by_role("link", name=name, exact=True).first.click()


def sort_by(page, table, title):
    with page.expect_navigation():
        page.locator(f"[data-table={table}] th").get_by_text(title, exact=True).click()


def show(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Show").click()


def tile(page, title):
    return page.locator(".tiles > div", has=page.get_by_text(title, exact=True)).locator("b").inner_text()


def chart(page, title):
    element = page.locator(f'[data-chart][aria-label^="{title}"]')
    return element, json.loads(element.get_attribute("data-chart"))


def downloaded(page, table):
    """Gives the file's name and its lines."""
    with page.expect_download() as download:
        page.locator(f"[data-table={table}]").get_by_text("CSV", exact=True).click()
    text = download.value.path().read_text("utf-8-sig")
    return download.value.suggested_filename, list(csv.DictReader(io.StringIO(text)))
