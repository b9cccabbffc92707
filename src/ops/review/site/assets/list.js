// Narrows, orders and marks a list of changesets. The view lives in the address, after the #.
// The page holds only the newest rows; the others come as scripts, which even file:// can load.
/* global seen, visited, lastList, element, pagePart, folded */
/* exported addRows */
"use strict";

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {string} end
 * @property {string} user
 * @property {number} uid
 * @property {string} comment
 * @property {string} place
 * @property {string} what
 * @property {string} words
 * @property {Record<string, number>} flags
 * @property {number} priority
 * @property {string[]} reasons
 * @property {string[]} marks
 * @property {string} text All that the search reads.
 */

const PAGE_ROWS = 100;
/** Up to so many sheets are loaded before anyone asks. */
const EAGER_SHEETS = 60;
const LOOK_FIRST = 0.5;
const { root = "", since = "", sheets = "" } = document.body.dataset;
const sheetNames = sheets.split(" ").filter(Boolean);
const form = /** @type {HTMLFormElement | null} */ (document.querySelector("#narrow"));
const dayFormat = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeZone: "UTC" });
/** @type {Map<number, Row>} */
const rows = new Map();
/** @type {Promise<number> | undefined} */
let loading;

/**
 * Each sheet's script calls this.
 * @param {Row[]} sheet
 */
function addRows(sheet) {
  for (const row of sheet.filter((row) => row.end >= since)) {
    row.text = folded([row.id, row.user, row.comment, row.place, row.what, row.words].join("\n"));
    rows.set(row.id, row);
  }
}

/** Resolves to the number of sheets that could not be read. */
function loadRows() {
  let done = 0;
  /** @type {(name: string) => Promise<boolean>} */
  const load = (name) =>
    new Promise((resolve) => {
      /** @param {boolean} isLost */
      const end = (isLost) => () => {
        if (++done % 50 === 0) pagePart("#shown").textContent = `Loading: ${done} of ${sheetNames.length}`;
        resolve(isLost);
      };
      document.head.append(element("script", { src: `${root}archive/${name}.js`, onload: end(false), onerror: end(true) }));
    });
  loading ??= Promise.all(sheetNames.map(load)).then((lost) => {
    const names = [...new Set(Array.from(rows.values(), (row) => row.user))].sort();
    if (names.length <= 2000) pagePart("#mappers").append(...names.map((value) => element("option", { value })));
    return lost.filter(Boolean).length;
  });
  return loading;
}

const view = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string>} changes */
function changeView(changes) {
  const next = view();
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  history.replaceState(null, "", next.size ? `#${next}` : location.pathname);
  lastList(location.href);
}

/** @param {URLSearchParams} wanted */
function narrowed(wanted) {
  const words = folded(wanted.get("q") ?? "").split(/\s+/).filter(Boolean);
  const [mapper, flag, unseen] = [wanted.get("mapper")?.trim(), wanted.get("flag"), wanted.has("unseen")];
  /** @param {Row} row */
  const passes = (row) =>
    (!mapper || row.user === mapper) &&
    (!flag || (flag === "any" ? Object.keys(row.flags).length > 0 : flag in row.flags || row.marks.includes(flag))) &&
    !(unseen && seen.ids.has(row.id)) &&
    words.every((word) => row.text.includes(word));
  const byPriority = Number(wanted.get("order") === "priority");
  return [...rows.values()]
    .filter(passes)
    .sort((a, b) => byPriority * (b.priority - a.priority) || Number(a.end < b.end) - Number(a.end > b.end) || b.id - a.id);
}

/**
 * The same as the template `row.html`.
 * @param {Row} row
 * @param {boolean} withDate
 */
function rowElement(row, withDate) {
  /** @type {(className: string, text: string) => (Node | string)[]} */
  const chip = (className, text) => [element("span", { className }, text), " "];
  const name = element("bdi", { className: "mapper" }, row.user);
  const item = element(
    "li",
    {},
    element(
      "a",
      { href: `${root}${row.id}.html` },
      element("bdi", { className: "comment" }, row.comment || `Changeset ${row.id}`),
      element("span", { className: "place", dir: "ltr" }, row.place),
    ),
    element(
      "p",
      { className: "faint" },
      `${row.end.slice(withDate ? 0 : 11, 16).replace("T", " ")} · `,
      row.uid ? element("a", { href: `${root}mapper/${row.uid}.html` }, name) : name,
      " · ",
      element("span", { dir: "ltr" }, row.what),
    ),
    element(
      "p",
      {},
      ...row.marks.flatMap((mark) => chip("mark", mark)),
      ...Object.entries(row.flags).flatMap(([flag, count]) => chip("flag", count > 1 ? `${flag} ×${count}` : flag)),
      ...(row.priority >= LOOK_FIRST ? [...chip("first", "look first"), ...chip("faint", row.reasons.join("; "))] : []),
    ),
  );
  item.dataset.id = String(row.id);
  return item;
}

function markRows() {
  for (const item of pagePart("#rows").querySelectorAll("li")) {
    const id = Number(item.dataset.id);
    const box = item.querySelector("input") ?? element("input", { type: "checkbox" });
    box.ariaLabel = `Seen: changeset ${id}`;
    if (!box.isConnected) item.append(element("label", {}, box, " Seen"));
    box.checked = seen.ids.has(id);
    item.classList.toggle("seen", box.checked);
    item.classList.toggle("visited", visited.ids.has(id));
  }
}

async function show() {
  const lost = await loadRows();
  const wanted = view();
  const passing = narrowed(wanted);
  const byPriority = wanted.get("order") === "priority";
  const shown = passing.slice(0, Number(wanted.get("n")) || PAGE_ROWS);
  /** @type {Map<string, HTMLElement[]>} */
  const days = new Map();
  for (const row of shown) {
    const day = byPriority ? "" : row.end.slice(0, 10);
    days.set(day, [...(days.get(day) ?? []), rowElement(row, byPriority)]);
  }
  /** @param {[string, HTMLElement[]]} entry */
  const section = ([day, items]) => {
    const heading = element("h2", {}, day ? dayFormat.format(new Date(day)) : "Look first");
    return element("section", { className: "day" }, heading, element("ul", {}, ...items));
  };
  pagePart("#rows").replaceChildren(...Array.from(days, section));
  const count = passing.length === rows.size ? `${rows.size}` : `${passing.length} of ${rows.size}`;
  pagePart("#shown").textContent = `${count} changesets${lost ? "; some could not be loaded, so reload the page" : ""}`;
  pagePart("#more").hidden = shown.length === passing.length;
  markRows();
}

/** Takes up the view in the address, and the place in it. */
async function restore() {
  const wanted = view();
  for (const field of form?.querySelectorAll("input, select") ?? []) {
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = wanted.has(field.name);
    else if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement) field.value = wanted.get(field.name) ?? "";
  }
  lastList(location.href);
  markRows();
  if (form && (wanted.size || loading)) await show();
  const link = document.querySelector(`li[data-id="${Number(wanted.get("at"))}"] a`);
  link?.scrollIntoView({ block: "center" });
  if (link instanceof HTMLElement) link.focus({ preventScroll: true });
}

pagePart("#rows").addEventListener("click", ({ target }) => {
  const item = target instanceof Element ? target.closest("li") : null;
  if (!item) return;
  const id = Number(item.dataset.id);
  if (target instanceof HTMLInputElement) {
    seen.set(id, target.checked);
    if (view().has("unseen")) show();
    else markRows();
  } else if (target instanceof Element && target.closest("a")) {
    const before = [...pagePart("#rows").querySelectorAll("li")].indexOf(item);
    changeView({ at: String(id), n: before < PAGE_ROWS ? (view().get("n") ?? "") : String(before + PAGE_ROWS) });
  }
});
pagePart("#more").addEventListener("click", () => {
  changeView({ n: String(pagePart("#rows").querySelectorAll("li").length + 3 * PAGE_ROWS), at: "" });
  show();
});
if (form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("focusin", loadRows);
  form.addEventListener("input", () => {
    const fields = Object.fromEntries(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
    changeView({ unseen: "", n: "", at: "", ...fields });
    show();
  });
  if (sheetNames.length <= EAGER_SHEETS) loadRows();
}
addEventListener("hashchange", restore);
addEventListener("pageshow", () => {
  seen.load();
  visited.load();
  restore();
});
