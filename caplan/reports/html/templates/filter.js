"use strict";
const words = document.getElementById("words");
const problems = document.getElementById("problems");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const textOf = (element) => `${element.textContent} ${element.dataset.words ?? ""}`.toLowerCase();
const items = all("[data-item]").map((element) => ({ element, text: textOf(element) }));
const openedByFilter = new Set();

// In a matrix, words that name groups pick columns. Returns the words that are left to pick rows.
function pickColumns(table, terms) {
  const heads = [...table.rows[0].cells].slice(1).map(textOf);
  const naming = terms.filter((term) => heads.some((head) => head.includes(term)));
  const unwanted = heads.map((head) => naming.length > 0 && !naming.some((term) => head.includes(term)));
  for (const row of table.rows) {
    unwanted.forEach((hide, column) => row.cells[column + 1].toggleAttribute("hidden", hide));
  }
  return terms.filter((term) => !naming.includes(term));
}

function applyFilter() {
  const terms = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const active = terms.length > 0 || problems.checked;
  const rowTerms = new Map(all(".matrix").map((table) => [table, pickColumns(table, terms)]));
  let shown = 0;
  for (const { element, text } of items) {
    const wanted = rowTerms.get(element.closest(".matrix")) ?? terms;
    const isProblem = ["error", "warning"].includes(element.dataset.item);
    element.hidden = (problems.checked && !isProblem) || !wanted.every((term) => text.includes(term));
    shown += !element.hidden;
  }
  for (const holder of all("section, [data-fold]")) {
    const held = all("[data-item]", holder);
    holder.hidden = held.length > 0 && held.every((element) => element.hidden);
  }
  for (const fold of openedByFilter) fold.open = false;
  openedByFilter.clear();
  for (const fold of active ? all("[data-fold]:not([open], [hidden])") : []) {
    fold.open = true;
    openedByFilter.add(fold);
  }
  document.getElementById("matches").value = active ? `${shown} of ${items.length} shown` : "";
}

document.getElementById("filter").hidden = items.length === 0;
document.getElementById("filter").addEventListener("input", applyFilter);
