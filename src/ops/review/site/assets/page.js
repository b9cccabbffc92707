// Ties a changeset's map to its objects. The address names the chosen object after the #, and
// the side that the map shows as ?view=.
/* global seen, visited, lastList, element, pagePart, folded, EditMap */
"use strict";

const MAX_FOUND = 200;
const changeset = Number(document.body.dataset.changeset);
const objects = [...document.querySelectorAll(".object")];
const chosenBox = pagePart("#chosen");
const foundBox = element("div", { id: "found", hidden: true });
const editMap = new EditMap((object) => choose(object, false));
/** @type {string[] | undefined} What the search reads of each object. */
let texts;

/**
 * An object with its group's changes, to show elsewhere on the page.
 * @param {Element} object
 */
function copyOf(object) {
  const copy = element("div", { className: "copy" }, ...Array.from(object.children, (child) => child.cloneNode(true)));
  const shared = object.closest(".group")?.querySelector(":scope > table");
  if (shared) copy.children[1].after(shared.cloneNode(true));
  return copy;
}

/**
 * @param {string} id Empty for none.
 * @param {boolean} zoom
 */
function choose(id, zoom) {
  const object = objects.find((object) => object.id === id);
  history.replaceState(null, "", object ? `#${id}` : location.pathname + location.search);
  chosenBox.hidden = !object;
  editMap.chosen = id;
  editMap.redraw();
  if (!object) return;
  const close = element("button", { type: "button", ariaLabel: "Close", onclick: () => choose("", false) }, "×");
  const lacking = editMap.byObject.has(id) ? [] : [element("p", { className: "faint" }, "Nothing of it has a position that changed or is known.")];
  chosenBox.replaceChildren(close, copyOf(object), ...lacking);
  if (zoom) editMap.fitObject(id);
  if (zoom || matchMedia("(min-width: 60rem)").matches) editMap.figure.scrollIntoView({ block: "nearest" });
  chosenBox.scrollIntoView({ block: "nearest" });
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
 * Shows copies of what it finds, since hiding thousands of others would be slow.
 * @param {string} query
 */
function search(query) {
  const words = folded(query).split(/[\s=]+/).filter(Boolean);
  texts ??= objects.map((object) => folded(`${object.textContent} ${object.closest(".group")?.querySelector(":scope > table")?.textContent ?? ""}`));
  const found = words.length ? objects.filter((_, index) => words.every((word) => texts?.[index].includes(word))) : [];
  foundBox.replaceChildren(...found.slice(0, MAX_FOUND).map(copyOf));
  foundBox.hidden = !words.length;
  pagePart("#objects").hidden = words.length > 0;
  const rest = found.length > MAX_FOUND ? `; the first ${MAX_FOUND} are listed` : "";
  pagePart("#find [role=status]").textContent = words.length ? `${found.length} of ${objects.length} objects${rest}` : "";
  editMap.found = words.length ? new Set(found.map((object) => object.id)) : null;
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
  const address = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  if (!address || !address.startsWith("#") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  choose(address.slice(1), true);
});
pagePart("#find").hidden = false;
pagePart("#find").after(foundBox);
pagePart("#find input").addEventListener("input", ({ target }) => search(/** @type {HTMLInputElement} */ (target).value));
addEventListener("hashchange", () => choose(location.hash.slice(1), true));
addEventListener("keydown", ({ key }) => key === "Escape" && choose("", false));

const seenBox = /** @type {HTMLInputElement} */ (pagePart("#seen"));
seenBox.checked = seen.ids.has(changeset);
seenBox.addEventListener("change", () => seen.set(changeset, seenBox.checked));
pagePart(".tools label").hidden = false;
visited.set(changeset, true);
// Other sites may share this browser's storage.
const list = lastList();
if (list?.startsWith(new URL(".", location.href).href)) pagePart("#back").setAttribute("href", list);
showSide(new URLSearchParams(location.search).get("view") ?? "");
if (location.hash) choose(location.hash.slice(1), true);
