// Ties a changeset's map to its objects. The address names the chosen object after the #, and
// the side that the map shows as ?view=.
/* global element, pagePart, searchable, Query, EditMap */
/* exported addNames */
"use strict";

const MAX_FOUND = 200;
const objects = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".object")]);
const chosenBox = pagePart("#chosen");
const foundBox = element("div", { id: "found", hidden: true });
const editMap = new EditMap((object) => choose(object, false));
/** @type {{ words: string, tags: string }[] | undefined} What the search reads of each object. */
let texts;
/** @type {{ link: HTMLElement, top: number } | undefined} Where the reader was before choosing. */
let wayBack;

/**
 * The script with the database's names for a relation's members calls this.
 * @param {Record<string, string>} names By ids such as `node/5`.
 */
function addNames(names) {
  /** @type {Set<HTMLTableElement | null>} */
  const tables = new Set();
  for (const link of document.querySelectorAll("#side th > a")) {
    const name = names[link.getAttribute("href")?.split("/").slice(-2).join("/") ?? ""];
    if (!name) continue;
    link.after(" ", element("i", {}, element("bdi", {}, name)), ",");
    tables.add(link.closest("table"));
  }
  for (const table of tables) table?.createCaption().append("Names in italics are from the map as it was when this page was written.");
  texts = undefined;
}

/**
 * The object of this id, or the one that it is a part of, such as a way for its untagged node.
 * @param {string} id
 */
function objectOf(id) {
  const [kind, number] = [id[0], Number(id.split("-")[1])];
  /** @param {string} range As in `n5+2`. */
  const holds = (range) => {
    const [first, more = 0] = range.slice(1).split("+").map(Number);
    return range[0] === kind && first <= number && number <= first + more;
  };
  return objects.find((object) => object.id === id) ?? objects.find((object) => object.dataset.parts?.split(" ").some(holds));
}

/**
 * An object with its group's changes, to show elsewhere on the page.
 * @param {Element} object
 */
function copyOf(object) {
  const copy = element("div", { className: "copy" }, ...Array.from(object.childNodes, (child) => child.cloneNode(true)));
  const shared = object.closest(".group")?.querySelector(":scope > table");
  if (shared) copy.append(shared.cloneNode(true));
  return copy;
}

/**
 * What can be done with one object, elsewhere.
 * @param {string} id
 * @param {HTMLElement} object That it is, or is a part of.
 */
function linksOf(id, object) {
  const [kind, number] = id.split("-");
  const links = element("p", { className: "faint" }, object.id === id ? "" : `${kind} ${number} is a part of this. `);
  const { map } = document.body.dataset;
  if (map) links.append(element("a", { href: `${map}/${kind}/${number}/history` }, `History of ${kind} ${number}`));
  // The page's own link may load only one spot. This is the way to all others.
  const josm = document.querySelector("a[href*='/load_and_zoom?']")?.getAttribute("href");
  if (josm && map) links.append(" · ", element("a", { href: new URL(`/load_object?new_layer=true&objects=${kind[0]}${number}`, josm).href }, "Open it in JOSM"));
  const revert = document.querySelector("#undo a[href^='https:']")?.getAttribute("href");
  // Half of a split must not be undone alone. osm-revert takes a way's nodes along by itself.
  const change = [...(object.closest(".change")?.querySelectorAll(".object") ?? [object])];
  const others = change.flatMap((part) => part.getAttribute("data-parts")?.split(" ") ?? []).filter((range) => range[0] !== "n");
  const selectors = change.map((part) => `${part.id.replace("-", "(")});`).concat(others.flatMap((range) => {
    const [first, more = 0] = range.slice(1).split("+").map(Number);
    return Array.from({ length: more + 1 }, (_, step) => `${range[0] === "w" ? "way" : "relation"}(${first + step});`);
  }));
  if (revert) links.append(" · ", element("a", { href: `${revert}&query-filter=${encodeURIComponent(selectors.join(""))}` }, "Undo only this, with osm-revert"));
  return links;
}

/**
 * @param {string} id Empty for none.
 * @param {boolean} zoom
 */
function choose(id, zoom) {
  const object = objectOf(id);
  history.replaceState(null, "", object ? `#${id}` : location.pathname + location.search);
  chosenBox.hidden = !object;
  editMap.chosen = object?.id ?? "";
  editMap.redraw();
  if (!object) {
    wayBack?.link.focus({ preventScroll: true });
    if (wayBack) scrollBy(0, wayBack.link.getBoundingClientRect().top - wayBack.top);
    wayBack = undefined;
    return;
  }
  const close = element("button", { type: "button", ariaLabel: "Close", onclick: () => choose("", false) }, "×");
  const isDrawn = editMap.byObject.has(object.id) || editMap.flags.some((ring) => ring.object === object.id);
  const lacking = isDrawn ? [] : [element("p", { className: "faint" }, "Nothing of it has a position that changed or is known.")];
  chosenBox.replaceChildren(close, copyOf(object), ...lacking, linksOf(id, object));
  if (zoom) editMap.fitObject(object.id);
  const isBeside = matchMedia("(min-width: 60rem)").matches;
  if (isBeside || zoom) editMap.figure.scrollIntoView({ block: isBeside ? "nearest" : "start" });
  // Below the map, a long object would push that out of sight.
  if (isBeside || !zoom) chosenBox.scrollIntoView({ block: "nearest" });
  if (wayBack) close.focus({ preventScroll: true });
}

/** @param {string} view */
function showSide(view) {
  editMap.view = ["before", "after"].includes(view) ? view : "both";
  editMap.redraw();
  for (const button of editMap.figure.querySelectorAll("[data-view]")) {
    button.ariaPressed = String(button.getAttribute("data-view") === editMap.view);
  }
}

/**
 * What the search reads of an object, or of the changes that a group shares.
 * @param {Element | null | undefined} part
 */
function textOf(part) {
  const pairs = Array.from(part?.querySelectorAll("tbody tr") ?? [], (row) => Array.from(row.children, (cell) => cell.textContent ?? ""));
  const tags = pairs.flatMap(([key, ...values]) => values.map((value) => `${key}=${value}`));
  const rest = Array.from(part?.childNodes ?? [], (child) => (child instanceof Element && child.matches("table, tbody, thead, details") ? "" : child.textContent));
  // An object's kind, and a brief one's tags, stand between dots.
  const all = [...tags, ...rest.join("").split(/ · |\n/)].join("\n");
  return { words: searchable(all), tags: `\n${all.toLowerCase()}\n` };
}

/** @param {string} text */
function matching(text) {
  const [, kind, number] = /(?:^|\/)(n|w|r)(?:ode|ay|elation)?[ /-]?(\d+)(?:\/.*)?$/.exec(text.trim().toLowerCase()) ?? [];
  const named = kind ? objectOf(`${{ n: "node", w: "way", r: "relation" }[kind]}-${number}`) : /^\d+$/.test(text.trim()) && objectOf(`node-${text.trim()}`);
  if (kind && named) return [named];
  /** @type {Map<Element | null, ReturnType<typeof textOf>>} */
  const groups = new Map(Array.from(document.querySelectorAll(".group"), (group) => [group, textOf(group.querySelector(":scope > table"))]));
  texts ??= objects.map((object) => {
    const [own, shared] = [textOf(object), groups.get(object.closest(".group"))];
    return { words: own.words + (shared?.words ?? ""), tags: own.tags + (shared?.tags ?? "") };
  });
  const tag = /^[^\s=]+\s*=/.test(text.trim()) ? `\n${text.trim().toLowerCase().replace(/\s*=\s*/, "=").replace(/=\*$/, "=")}` : "";
  const { terms } = new Query(text);
  // A value may be left out, but not cut short: `backrest=no` is not `backrest=none`.
  const passes = (/** @type {ReturnType<typeof textOf>} */ { words, tags }) => (tag ? tags.includes(tag.endsWith("=") ? tag : `${tag}\n`) : terms.every((term) => words.includes(term)));
  return objects.filter((object, index) => object === named || (texts && passes(texts[index])));
}

/**
 * Shows copies of what it finds, since hiding thousands of others would be slow.
 * @param {string} text
 */
function search(text) {
  const isAsked = text.trim() !== "";
  const found = isAsked ? matching(text) : [];
  foundBox.replaceChildren(...found.slice(0, MAX_FOUND).map(copyOf));
  foundBox.hidden = !isAsked;
  pagePart("#objects").classList.toggle("put-away", isAsked);
  const rest = found.length > MAX_FOUND ? `; the first ${MAX_FOUND} are listed` : "";
  pagePart("#find [role=status]").textContent = isAsked ? `${found.length} of ${objects.length} objects${rest}` : "";
  editMap.found = isAsked ? new Set(found.map((object) => object.id)) : null;
  editMap.redraw();
}

pagePart(".controls").hidden = false;
pagePart(".controls").addEventListener("click", ({ target }) => {
  const { view, zoom } = target instanceof HTMLElement ? target.dataset : { view: "", zoom: "" };
  if (zoom === "fit") editMap.fitAll();
  else if (zoom) editMap.zoom(Number(zoom));
  if (!view) return;
  showSide(view);
  history.replaceState(null, "", `${location.pathname}${view === "both" ? "" : `?view=${view}`}${location.hash}`);
});
pagePart("#side").addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const address = link?.getAttribute("href");
  if (!link || !address || !address.startsWith("#") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!chosenBox.contains(link)) wayBack = { link, top: link.getBoundingClientRect().top };
  choose(address.slice(1), true);
});
pagePart("#find").hidden = false;
pagePart("#find").after(foundBox);
pagePart("#find input").addEventListener("input", ({ target }) => search(/** @type {HTMLInputElement} */ (target).value));
const followAddress = () => location.hash === "#undo" || choose(location.hash.slice(1), true);
addEventListener("hashchange", followAddress);
// The same address once more changes no hash, and the browser then scrolls past the map.
addEventListener("popstate", () => location.hash === `#${editMap.chosen}` && setTimeout(followAddress));
addEventListener("keydown", ({ key }) => key === "Escape" && choose("", false));

showSide(new URLSearchParams(location.search).get("view") ?? "");
if (location.hash) {
  followAddress();
  // Until the page has loaded, the browser itself scrolls to the first element of that id. Let that be the map.
  const landing = element("div", { id: chosenBox.hidden ? "" : location.hash.slice(1) });
  editMap.figure.prepend(landing);
  addEventListener("load", () => requestAnimationFrame(() => setTimeout(() => landing.remove())));
}
