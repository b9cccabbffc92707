// What this browser remembers of the reviewer's work, and the helpers that all pages share.
// Nothing of that leaves the browser.
"use strict";

/**
 * Changesets in local storage, each with the size that it had when it was marked, so that one which
 * has grown since counts as new. A browser that refuses storage forgets them.
 */
class Marks {
  /** @param {string} name */
  constructor(name) {
    this.key = `osm-adiff ${name}`;
    /** @type {Map<number, string>} */
    this.sizes = new Map();
    this.load();
  }

  load() {
    try {
      /** Marks from before 0.3.0 are bare ids. @type {(number | [number, string])[]} */
      const stored = JSON.parse(localStorage.getItem(this.key) ?? "[]");
      this.sizes = new Map(stored.map((mark) => (Array.isArray(mark) ? mark : [mark, ""])));
    } catch {
      // The marks of this page still count.
    }
  }

  /** @param {Sized} changeset */
  has({ id, size }) {
    const known = this.sizes.get(id);
    return known !== undefined && (!known || !size || known === size);
  }

  /**
   * Returns a function that takes this back, and leaves the marks of other changesets as they then are.
   * @param {Sized[]} changesets If there are too many, the last are kept.
   * @param {boolean} isMarked
   */
  set(changesets, isMarked) {
    // Another tab may have added some.
    this.load();
    const before = [...this.sizes];
    for (const { id, size } of changesets) {
      this.sizes.delete(id);
      if (isMarked) this.sizes.set(id, size ?? "");
    }
    this.save();
    const ids = new Set(changesets.map(({ id }) => id));
    const displaced = before.filter(([id]) => ids.has(id) || !this.sizes.has(id));
    return () => {
      this.load();
      this.sizes = new Map([...displaced, ...[...this.sizes].filter(([id]) => !ids.has(id))]);
      this.save();
    };
  }

  save() {
    const MOST = 50000;
    this.sizes = new Map([...this.sizes].slice(-MOST));
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.sizes]));
    } catch {
      // As above.
    }
  }
}

/** @typedef {{ id: number, size?: string }} Sized */

/* exported seen, visited, lastList, element, pagePart */
const seen = new Marks("seen");
const visited = new Marks("visited");

/**
 * The address of the list that this tab showed last, with its view.
 * @param {string} [address] To remember.
 */
function lastList(address) {
  try {
    if (address) for (const storage of [sessionStorage, localStorage]) storage.setItem("osm-adiff list", address);
    return sessionStorage.getItem("osm-adiff list") ?? localStorage.getItem("osm-adiff list");
  } catch {
    return null;
  }
}

/**
 * Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * An element that the page is known to have.
 * @param {string} selector
 */
function pagePart(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** On a changeset's page: marks it as visited, and offers to mark it as seen and to go back to the list. */
function keepMarks() {
  const changeset = { id: Number(document.body.dataset.changeset), size: document.body.dataset.size };
  const seenBox = /** @type {HTMLInputElement} */ (pagePart("#seen"));
  const showSeen = () => {
    seen.load();
    seenBox.checked = seen.has(changeset);
  };
  showSeen();
  for (const event of ["storage", "pageshow"]) addEventListener(event, showSeen);
  seenBox.addEventListener("change", () => seen.set([changeset], seenBox.checked));
  pagePart(".tools label").hidden = false;
  visited.set([changeset], true);
  // Other sites may share this browser's storage.
  const list = lastList();
  if (list?.startsWith(new URL(".", location.href).href)) pagePart("#back").setAttribute("href", list);
}

if (document.body.dataset.changeset) keepMarks();
