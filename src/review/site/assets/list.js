// Narrows, orders and marks a list of changesets. The view lives in the address, after the #.
/* global seen, visited, lastList, element, pagePart, folded, searchable, stateOf, Query */
/* global root, since, list, day, days, unreadDays, sheetNames, rows, progress, isSearching, loadRows, loadCalendar, searchArchive, searchFurther */
"use strict";

const PAGE_ROWS = 100;
/** Up to so many sheets are loaded before anyone asks. */
const EAGER_SHEETS = 60;
const LOOK_FIRST = 0.5;
const form = /** @type {HTMLFormElement | null} */ (document.querySelector("#narrow"));
const markedNote = element("p", { id: "marked", className: "faint", role: "status" });
const dayFormat = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeZone: "UTC" });
let isDue = false;
/** Until then the page has the rows that it was written with. */
let isRedrawn = false;
/** @type {HTMLElement | undefined} */
let takeBackButton;

const view = () => new URLSearchParams(location.hash.slice(1));
const rowLimit = (/** @type {URLSearchParams} */ wanted) => Number(wanted.get("n")) || PAGE_ROWS;

/** @param {Record<string, string>} changes */
function changeView(changes) {
  const next = view();
  for (const [name, value] of Object.entries(changes)) {
    if (value.trim()) next.set(name, value);
    else next.delete(name);
  }
  history.replaceState(null, "", next.size ? `#${next}` : location.pathname);
  lastList(location.href);
}

/**
 * Null if the row does not match, and otherwise the name that did, if one did.
 * @param {Row} row
 * @param {Query} query
 */
function searched(row, query) {
  if (!query.terms.length) return "";
  if (!row.text) {
    const spelt = [...Array.from(row.place.matchAll(/\u2068(.*?)\u2069/g), (match) => match[1]), ...row.words.split("\n")];
    const keys = row.keys ?? row.what.split(" · ")[1]?.split(", ") ?? [];
    row.text = { id: row.id, about: searchable([row.user, row.comment, row.hashtags].join(" ")), keys: keys.map(folded), names: spelt.map(searchable), spelt };
  }
  const index = query.find(row.text);
  return index === null ? null : (row.text.spelt[index] ?? "");
}

/** Only a search reaches past the list's days. @param {URLSearchParams} wanted */
const inReach = (wanted) => [...rows.values()].filter((row) => wanted.has("q") || row.end >= since);

/** @param {URLSearchParams} wanted */
function narrowed(wanted) {
  const query = new Query(wanted.get("q") ?? "");
  const [mapper, flag, state] = [wanted.get("mapper")?.trim().toLowerCase(), wanted.get("flag"), wanted.get("state")];
  const states = state === "not-undone" ? ["stands", "partly-undone"] : [state];
  /** @param {Row} row */
  const passes = (row) =>
    (!mapper || row.user.toLowerCase() === mapper) &&
    (!flag || (flag === "any" ? Object.keys(row.flags).length > 0 : flag in row.flags || row.marks.includes(flag))) &&
    (!state || states.includes(stateOf(row))) &&
    !(wanted.has("first") && row.priority < LOOK_FIRST) &&
    !(wanted.has("unseen") && seen.has(row)) &&
    searched(row, query) !== null;
  const byPriority = Number(wanted.get("order") === "priority");
  return inReach(wanted)
    .filter(passes)
    .sort((a, b) => byPriority * (b.priority - a.priority) || Number(a.end < b.end) - Number(a.end > b.end) || b.id - a.id);
}

/**
 * The same as the template `row.html`.
 * @param {Row} row
 * @param {boolean} withDate
 * @param {string | undefined} matched
 */
function rowElement(row, withDate, matched) {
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
      ...(matched ? [element("span", { className: "matched", dir: "ltr" }, `Matched: ${matched}`)] : []),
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
  Object.assign(item.dataset, { id: row.id, size: row.size ?? "" });
  return item;
}

const items = () => [...pagePart("#rows").querySelectorAll("li")];
const changesetOf = (/** @type {HTMLElement} */ { dataset }) => ({ id: Number(dataset.id), size: dataset.size });

function markRows() {
  for (const item of items()) {
    const box = item.querySelector("input") ?? element("input", { type: "checkbox" });
    box.ariaLabel = `Seen: changeset ${item.dataset.id}`;
    if (!item.contains(box)) item.append(element("label", {}, box, " Seen"));
    box.checked = seen.has(changesetOf(item));
    item.classList.toggle("seen", box.checked);
    item.classList.toggle("visited", visited.has(changesetOf(item)));
  }
}

/** Marks all that the view has, on the page or not, and offers to take that back. */
async function markAll() {
  const wanted = view();
  markedNote.textContent = "Loading…";
  await loadRows();
  const unseen = narrowed(wanted).filter((row) => !seen.has(row));
  const takeBack = seen.set(unseen.toReversed(), true);
  const count = unseen.filter((row) => seen.has(row)).length;
  const notes = [`${count} marked as seen`];
  if (count < unseen.length) notes.push("this browser keeps no more");
  if (progress.lost) notes.push("some could not be loaded, and are not marked");
  const onclick = () => {
    takeBack();
    takeBackButton = undefined;
    markedNote.textContent = `${count} unmarked.`;
    pagePart("#all-seen").focus();
    showMarks();
  };
  // A second click finds nothing to mark, and must not cost the way back from the first.
  if (count) takeBackButton = element("button", { type: "button", onclick }, `Unmark the last ${count}`);
  markedNote.replaceChildren(`${notes.join("; ")}. `, takeBackButton ?? "");
  showMarks();
}

function showMarks() {
  markRows();
  show();
}

/** Many sheets may arrive at once. */
function showSoon() {
  if (!isDue) setTimeout(show, progress.waiting ? 200 : 0);
  isDue = true;
}

/** @param {URLSearchParams} wanted */
function countText(wanted, /** @type {number} */ count) {
  const total = inReach(wanted).length;
  const notes = [`${count === total ? "" : `${count} of `}${total} changesets`];
  if (progress.waiting) notes.push("more are still loading");
  if (progress.lost) notes.push("some could not be loaded, so reload the page");
  if (wanted.has("q") && unreadDays.length && !progress.waiting) notes.push(`${unreadDays[unreadDays.length - 1]} and before are not searched yet`);
  return notes.join("; ");
}

/** The rows that stay are left as they are, and so are the reader's place and the keyboard's focus. */
function show() {
  isDue = false;
  const wanted = view();
  // The page's own rows are right for the plain view.
  if (!form || (!wanted.size && !day && !isRedrawn)) return;
  isRedrawn = true;
  const [passing, query] = [narrowed(wanted), new Query(wanted.get("q") ?? "")];
  const [byPriority, before, [left, top]] = [wanted.get("order") === "priority", items(), [scrollX, scrollY]];
  const focused = document.activeElement;
  const place = before.findIndex((item) => item.contains(focused));
  const known = new Map(before.map((item) => [item.dataset.made, item]));
  const shown = passing.slice(0, rowLimit(wanted));
  /** @type {Map<string, HTMLElement[]>} */
  const sections = new Map();
  for (const row of shown) {
    const found = searched(row, query);
    const matched = found && !row.place.includes(found) ? found : row.matched;
    const made = JSON.stringify([row.id, byPriority, matched]);
    const item = known.get(made) ?? rowElement(row, byPriority, matched);
    const date = byPriority ? "" : row.end.slice(0, 10);
    item.dataset.made = made;
    if (!sections.get(date)?.push(item)) sections.set(date, [item]);
  }
  const after = [...sections.values()].flat();
  if (after.length !== before.length || after.some((item, index) => item !== before[index])) {
    /** @param {[string, HTMLElement[]]} entry */
    const section = ([date, rows]) => {
      const heading = element("h2", {}, date ? dayFormat.format(new Date(date)) : "By priority");
      return element("section", { className: "day" }, heading, element("ul", {}, ...rows));
    };
    pagePart("#rows").replaceChildren(...Array.from(sections, section));
  }
  pagePart("#shown").textContent = countText(wanted, passing.length);
  pagePart("#more").hidden = shown.length === passing.length && !(wanted.has("q") && unreadDays.length && !isSearching);
  // A search has gone on into the older days by itself.
  document.querySelector("a[rel=next]")?.toggleAttribute("hidden", !day && wanted.has("q"));
  markRows();
  scrollTo(left, top);
  if (place >= 0) {
    const heir = after.find((item) => item.dataset.id === before[place].dataset.id) ?? after[Math.min(place, after.length - 1)];
    const target = focused?.isConnected ? focused : heir?.querySelector(focused instanceof HTMLInputElement ? "input" : "a");
    /** @type {HTMLElement} */ (target ?? pagePart("#all-seen")).focus({ preventScroll: true });
  }
  goBack();
}

/** @type {{ id: number, top: number | null } | undefined} The row that the reader left by. */
let wayBack;

/** Puts that row where it was, once it is there. If it is hidden now, the one in its place serves. */
function goBack() {
  if (!wayBack || (form && (progress.waiting || isSearching || isDue))) return;
  const { id, top } = wayBack;
  const link = (items().find((item) => Number(item.dataset.id) === id) ?? items()[Math.min(Number(view().get("row")), items().length - 1)])?.querySelector("a");
  wayBack = undefined;
  if (link) scrollBy(0, link.getBoundingClientRect().top - (top ?? innerHeight / 2));
  link?.focus({ preventScroll: true });
}

function update() {
  if (!form) return;
  loadRows();
  if (view().has("q")) searchArchive(() => view().has("q") && narrowed(view()).length <= rowLimit(view()));
  show();
}

/** Takes up the view in the address, and the place in it. */
function restore() {
  const wanted = view();
  for (const field of form?.querySelectorAll("input, select") ?? []) {
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = wanted.has(field.name);
    else if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement) field.value = wanted.get(field.name) ?? "";
  }
  if (wanted.has("at")) wayBack = { id: Number(wanted.get("at")), top: wanted.has("y") ? Number(wanted.get("y")) : null };
  lastList(location.href);
  markRows();
  if (wanted.size || day || isRedrawn) update();
  goBack();
}

/** With script a page reaches all rows of its days, so Older and Newer lead to the days beyond. */
async function linkDays() {
  const part = document.querySelector("#part");
  part?.remove();
  if (part && !day) pagePart("#more").hidden = false;
  const first = day || since.slice(0, 10);
  if (!first || !document.querySelector("nav.tools a")) return;
  await loadCalendar();
  if (!days.length) return;
  for (const [rel, other] of [["next", days.findLast((other) => other < first)], ["prev", days.find((other) => other > first)]]) {
    const link = document.querySelector(`a[rel=${rel}]`);
    if (!other) link?.remove();
    else if (link) Object.assign(link, { href: `${root}archive/${list}${other}.html`, textContent: `${link.textContent}: ${other}` });
  }
}

/** Says that the search reads this day alone, and offers the one that reads all. */
function nameDay() {
  // Pages up to release 0.3.0 do not name it.
  if (!document.querySelector("h1 time")) {
    pagePart("h1").append(": ", element("time", {}, day));
    document.title += `: ${day}`;
  }
  const label = pagePart("label:has([name=q])");
  label.firstChild?.replaceWith("Search this day ");
  const front = list ? `${root}watch/${list.slice("watch.".length, -1)}.html` : `${root}index.html`;
  label.after(element("a", { href: front, onclick: keepView }, "Search all days"));
}

/**
 * Lets a link to another list take the view along, but not the place in it.
 * @param {Event} event
 */
function keepView({ target }) {
  if (!(target instanceof HTMLAnchorElement)) return;
  const filter = view();
  for (const name of ["at", "row", "y", "n"]) filter.delete(name);
  target.hash = String(filter);
}

pagePart("#rows").addEventListener("click", (event) => {
  const { target } = event;
  const item = target instanceof Element ? target.closest("li") : null;
  if (!item || !(target instanceof Element)) return;
  // The first click has hidden its row, so the second of a double click lands on the next.
  if (event.detail > 1 && target.closest("label") && view().has("unseen")) return event.preventDefault();
  if (target instanceof HTMLInputElement) {
    seen.set([changesetOf(item)], target.checked);
    if (view().has("unseen")) show();
    else markRows();
  } else if (target.closest("a")) {
    const [row, y] = [items().indexOf(item), Math.round(item.querySelector("a")?.getBoundingClientRect().top ?? 0)];
    changeView({ at: item.dataset.id ?? "", row: String(row), y: String(y), n: items().length > PAGE_ROWS ? String(items().length) : "" });
  }
});
pagePart("nav.tools").addEventListener("click", keepView);
pagePart("#more").addEventListener("click", async () => {
  // The page's own rows stay until there are more than those.
  if (!isRedrawn) {
    pagePart("#shown").textContent = "Loading…";
    await loadRows();
  }
  const count = items().length;
  searchFurther();
  changeView({ n: String(count + 3 * PAGE_ROWS), at: "", row: "", y: "" });
  update();
  items()[count]?.querySelector("a")?.focus({ preventScroll: true });
});
if (form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("focusin", loadRows);
  pagePart("[name=mapper]").addEventListener("focus", () => {
    const names = [...new Set(Array.from(rows.values(), (row) => row.user))].sort();
    pagePart("#mappers").replaceChildren(...names.slice(0, 2000).map((value) => element("option", { value })));
  });
  form.addEventListener("input", () => {
    const fields = Object.fromEntries(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
    changeView({ unseen: "", first: "", n: "", at: "", row: "", y: "", ...fields });
    update();
  });
  // A page from before 0.3.0 lacks this button.
  document.querySelector("#all-seen")?.addEventListener("click", markAll);
  form.after(markedNote);
  // A page up to release 0.3.0 lacks this choice, and Older may bring it along.
  if (!document.querySelector("[value=not-undone]")) document.querySelector("[value=stands]")?.before(new Option("stands, wholly or in part", "not-undone"));
  if (sheetNames.length <= EAGER_SHEETS) loadRows();
  if (day) nameDay();
  linkDays();
}
// `pageshow` waits for every sheet, and one may hang.
if (view().size) restore();
else markRows();
addEventListener("rows", showSoon);
addEventListener("hashchange", restore);
addEventListener("storage", ({ key }) => {
  if (key !== seen.key && key !== visited.key) return;
  seen.load();
  visited.load();
  showMarks();
});
addEventListener("pageshow", () => {
  seen.load();
  visited.load();
  restore();
});
