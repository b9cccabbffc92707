// What a search matches, in the lists and on a changeset's page.
/* exported folded, searchable, Query */
"use strict";

/** Letters that have no accent to take off. @type {Record<string, string>} */
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

const APOSTROPHES = /['‘’ʼ`]/g;

/**
 * Text as the search compares it: its words between spaces, without case, accents and apostrophes.
 * @param {string} text
 */
function folded(text) {
  const plain = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u064b-\u065f]/g, "").replace(APOSTROPHES, "");
  const words = plain.replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]).split(/[^\p{L}\p{N}\p{M}\p{Extended_Pictographic}#]+/u);
  return ` ${words.filter(Boolean).join(" ")} `;
}

/**
 * Text to search in. An apostrophe may join two words, as in `l'Aldosa`, so that is read both ways.
 * @param {string} text
 */
function searchable(text) {
  const parted = text.replace(APOSTROPHES, " ");
  return parted === text ? folded(text) : folded(text) + folded(parted);
}

/**
 * What a search reads of a changeset, folded. `about` has its mapper, comment and hashtags.
 * @typedef {{ id: number, about: string, keys: string[], names: string[] }} Searched
 */

class Query {
  /**
   * Words in quotes must stand together. Of the others, only the last may be a part of a word,
   * since it may still be being typed. A number never is.
   * @param {string} text
   */
  constructor(text) {
    const pieces = text.split(/["“”„«»]/);
    const loose = (/** @type {string} */ piece) => folded(piece).trim().split(" ").map((word) => ` ${word} `);
    const whole = pieces.flatMap((piece, index) => (index % 2 ? [folded(piece)] : loose(piece))).filter((term) => term.trim());
    const isNumber = (/** @type {string} */ term) => /^ \p{Nd}+ $/u.test(term);
    const isOpen = (/** @type {number} */ index) => index === whole.length - 1 && !isNumber(whole[index]) && folded(pieces[pieces.length - 1]).trim();
    // Some scripts have no spaces between their words.
    const hasNoSpaces = (/** @type {string} */ term) => /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(term);
    this.text = folded(text);
    this.id = Number(/^ (?:changeset )?#?(\d+) $/.exec(this.text)?.[1]);
    this.terms = whole.map((term, index) => (isOpen(index) || hasNoSpaces(term) ? term.trim() : term));
    /**
     * The terms that must be found in one place, as typed and as whole words. A number goes with
     * the word before it, or else with the one after.
     * @type {{ terms: string[], whole: string[] }[]}
     */
    this.groups = [];
    whole.forEach((term, index) => {
      const last = this.groups.at(-1);
      const group = last && (isNumber(term) || last.whole.every(isNumber)) ? last : { terms: [], whole: [] };
      if (group !== last) this.groups.push(group);
      group.terms.push(this.terms[index]);
      group.whole.push(hasNoSpaces(term) ? term.trim() : term);
    });
  }

  /**
   * The place of the name that matches: -1 if none is needed, and null if the changeset does not match.
   * @param {Searched} changeset
   */
  find({ id, about, keys, names }) {
    const nameWith = (/** @type {string[]} */ terms) => names.findIndex((name) => terms.every((term) => name.includes(term)));
    const own = nameWith(this.terms);
    if (own >= 0) return own;
    if (id === this.id || keys.some((key) => key.includes(this.text))) return -1;
    // Among other words a key counts only if all of it is typed, or `addr:street` would make a street of any name.
    const typedKeys = keys.filter((key) => this.text.includes(key)).join("");
    const isAbout = (/** @type {string} */ term) => about.includes(term) || about.includes(`#${term.trimStart()}`);
    const isKey = (/** @type {string} */ term) => typedKeys.includes(term);
    if (this.groups.every(({ terms, whole }) => terms.every(isAbout) || whole.every(isKey))) return -1;
    // Only whole words make up for what a name lacks: some comment has the `st` of any `Main St`.
    const rest = this.groups.filter(({ whole }) => !whole.every(isAbout) && !whole.every(isKey));
    const index = rest.length < this.groups.length ? nameWith(rest.flatMap(({ terms }) => terms)) : -1;
    return index < 0 ? null : index;
  }
}
