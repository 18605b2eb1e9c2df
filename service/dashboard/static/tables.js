// Sorts each table by the column that is picked, keeps that in the URL, and downloads the table as CSV.
"use strict";
(() => {
  const text = (cell) => [...cell.children].map((part) => part.textContent.trim()).filter(Boolean).join(", ");
  const number = (cell) => Number(cell.dataset.value ?? -Infinity);

  function sort(table, column, descending) {
    const headers = [...table.tHead.rows[0].cells];
    const numeric = headers[column].classList.contains("number");
    const compare = (a, b) => (numeric ? number(a) - number(b) || 0 : text(a).localeCompare(text(b), "en", { numeric: true }));
    const rows = [...table.tBodies[0].rows].sort((a, b) => compare(a.cells[column], b.cells[column]) * (descending ? -1 : 1));
    table.tBodies[0].append(...rows);
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
  }

  function csvField(cell) {
    // As in the API's CSV: text that a spreadsheet would take for a formula gets a quote in front.
    return cell.dataset.value ?? `"${text(cell).replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  }

  function download(table, name) {
    const lines = [...table.rows].map((row) => [...row.cells].map(csvField).join(",") + "\r\n");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
    link.download = `${name}.csv`;
    link.click();
  }

  for (const table of document.querySelectorAll("[data-table] table")) {
    const section = table.closest("[data-table]");
    const parameter = `${section.dataset.table}-sort`;
    section.querySelector("[data-download]").addEventListener("click", () => download(table, section.dataset.table));
    const wanted = new URL(location).searchParams.get(parameter);
    [...table.tHead.rows[0].cells].forEach((header, column) => {
      if (wanted?.replace(/^-/, "") === text(header)) sort(table, column, wanted.startsWith("-"));
      header.querySelector("button").addEventListener("click", () => {
        const order = header.getAttribute("aria-sort");
        const descending = order ? order === "ascending" : header.classList.contains("number");
        sort(table, column, descending);
        const url = new URL(location);
        url.searchParams.set(parameter, (descending ? "-" : "") + text(header));
        history.replaceState(null, "", url);
      });
    });
  }
})();
