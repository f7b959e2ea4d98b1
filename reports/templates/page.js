for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector("a[download]").href = figure.querySelector("img").src;
}

const words = new Intl.Collator(undefined, { numeric: true });

// Cells that open with a number sort by it, ahead of the cells that don't.
function compare(a, b) {
  const [x, y] = [a, b].map((text) => parseFloat(text.replace(/^[<>]|,/g, "")));
  return isNaN(x) - isNaN(y) || x - y || words.compare(a, b);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const text = (row) => row.cells[heading.cellIndex].textContent;
    body.append(...[...body.rows].sort((a, b) => sign * compare(text(a), text(b))));
  });
}

// A table that is too wide for the screen becomes a list, with each value named.
function fit(details) {
  const table = details.querySelector("table");
  if (!table || !details.open) return;
  table.classList.remove("stacked");
  if (table.offsetWidth <= table.parentNode.clientWidth) return;
  const headings = [...table.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  table.classList.add("stacked");
}

for (const details of document.querySelectorAll("details")) {
  fit(details);
  details.addEventListener("toggle", () => fit(details));
  addEventListener("resize", () => fit(details));
}
