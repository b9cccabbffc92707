// What this browser remembers of the reviewer's work. Nothing of it leaves the browser.
"use strict";

/** A set of changeset ids in local storage. A browser that refuses storage forgets them. */
class Marks {
  /** @param {string} name */
  constructor(name) {
    this.key = `osm-adiff ${name}`;
    /** @type {Set<number>} */
    this.ids = new Set();
    this.load();
  }

  load() {
    try {
      this.ids = new Set(JSON.parse(localStorage.getItem(this.key) ?? "[]"));
    } catch {
      // The marks of this page still count.
    }
  }

  /**
   * @param {number} id
   * @param {boolean} isMarked
   */
  set(id, isMarked) {
    const MOST = 50000;
    // Another tab may have added some.
    this.load();
    if (isMarked) this.ids.add(id);
    else this.ids.delete(id);
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.ids].slice(-MOST)));
    } catch {
      // As above.
    }
  }
}

/* exported seen, visited, lastList, element, pagePart, folded */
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

/**
 * Text as the search compares it: without case and accents.
 * @param {string} text
 */
function folded(text) {
  return text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}
