// What the lists and the changesets' pages share: the search, and what this browser remembers of
// the reviewer's work. Nothing of that leaves the browser.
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
   * @param {Sized[]} changesets
   * @param {boolean} isMarked
   */
  set(changesets, isMarked) {
    const MOST = 50000;
    // Another tab may have added some.
    this.load();
    for (const { id, size } of changesets) {
      this.sizes.delete(id);
      if (isMarked) this.sizes.set(id, size ?? "");
    }
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.sizes].slice(-MOST)));
    } catch {
      // As above.
    }
  }
}

/** @typedef {{ id: number, size?: string }} Sized */

/* exported seen, visited, lastList, element, pagePart, folded, Query */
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

/** Letters that have no accent to take off. @type {Record<string, string>} */
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

/**
 * Text as the search compares it: its words between spaces, without case, accents and apostrophes.
 * @param {string} text
 */
function folded(text) {
  const plain = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f'‘’ʼ`]/g, "");
  const words = plain.replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]).split(/[^\p{L}\p{N}\p{M}#]+/u);
  return ` ${words.filter(Boolean).join(" ")} `;
}

class Query {
  /**
   * Words in quotes must stand together. Of the others, only the last may be a part of a word,
   * since it may still be being typed.
   * @param {string} text
   */
  constructor(text) {
    const pieces = text.split(/["“”„«»]/);
    const loose = (/** @type {string} */ piece) => folded(piece).trim().split(" ").map((word) => ` ${word} `);
    const all = pieces.flatMap((piece, index) => (index % 2 ? [folded(piece)] : loose(piece)));
    /** Each as whole words. */
    this.whole = all.filter((term) => term.trim());
    const isOpen = (/** @type {number} */ index) => index === this.whole.length - 1 && folded(pieces[pieces.length - 1]).trim();
    // Some scripts have no spaces between their words.
    const hasNoSpaces = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
    this.terms = this.whole.map((term, index) => (isOpen(index) || hasNoSpaces.test(term) ? term.trim() : term));
  }

  /**
   * The place of the first name that has all the terms which `about` and `keys` lack: -1 if none
   * is needed, and null if there is none. A tag's key matches only as a whole.
   * @param {string} about
   * @param {string} keys
   * @param {string[]} names
   */
  find(about, keys, names) {
    const own = names.findIndex((name) => this.terms.every((term) => name.includes(term)));
    if (own >= 0 && this.terms.length) return own;
    const isAbout = (/** @type {string} */ term) => about.includes(term) || about.includes(`#${term.trimStart()}`);
    const rest = this.terms.filter((term, index) => !isAbout(term) && !keys.includes(this.whole[index]));
    if (!rest.length) return -1;
    const index = rest.length < this.terms.length ? names.findIndex((name) => rest.every((term) => name.includes(term))) : -1;
    return index < 0 ? null : index;
  }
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
