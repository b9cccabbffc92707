// Loads a list's rows. The page holds only the newest; all come as scripts, which even file:// can
// load. The event `rows` tells that more have come, or have failed to.
/* global element */
/* exported stateOf, addRows, addDays, days, loadRows, searchArchive, searchFurther */
"use strict";

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {string} end
 * @property {string} [size] It differs once the changeset has grown.
 * @property {string} user
 * @property {number} uid
 * @property {string} comment
 * @property {string} place
 * @property {string} what
 * @property {string[]} [keys] Sheets up to release 0.3.0 have only three, at the end of `what`.
 * @property {string} words
 * @property {string} [hashtags]
 * @property {string} [matched]
 * @property {Record<string, number>} flags
 * @property {number} priority
 * @property {string[]} reasons
 * @property {string[]} marks
 * @property {string} [state] Only where the marks do not tell it.
 * @property {boolean} [is_missing] It has no adiff, and so no state.
 * @property {Searched & { spelt: string[] }} [text] What the search reads, and the names as they are written.
 */

/** A search goes so many sheets back into the archive by itself, and as many again when asked to. */
const SEARCHED_SHEETS = 400;
const DAYS_AT_ONCE = 8;
const PATIENCE_MS = 10000;
const { root = "", since = "", sheets = "", list = "", day = "" } = document.body.dataset;
const sheetNames = sheets.split(" ").filter(Boolean);
/** @type {Map<number, Row>} */
const rows = new Map();
/** For each sheet that is loaded, the next of its day. @type {Map<string, string | null | undefined>} */
const nextSheets = new Map();
const progress = { waiting: 0, lost: 0, archiveSheets: 0, archiveLimit: SEARCHED_SHEETS };
/** The list's days, the oldest first. @type {string[]} */
let days = [];
/** Those that the search has yet to read. @type {string[]} */
let unreadDays = [];
/** @type {Promise<void> | undefined} */
let calendar;
/** @type {Promise<unknown> | undefined} */
let ownSheets;
let isSearching = false;

/** @param {Row} row */
const stateOf = (row) => (row.is_missing ? "" : (row.state ?? row.marks.find((mark) => mark.endsWith("undone"))?.replace(" ", "-") ?? "stands"));

/**
 * Each sheet's script calls this.
 * @param {Row[]} sheet
 * @param {string | null} [next]
 */
function addRows(sheet, next) {
  // An earlier release left an undone changeset its rank.
  for (const row of sheet) rows.set(row.id, stateOf(row) === "undone" ? { ...row, priority: 0 } : row);
  nextSheets.set(/** @type {HTMLElement} */ (document.currentScript).dataset.name ?? "", next);
}

/**
 * The calendar's script calls this.
 * @param {string[]} all
 */
function addDays(all) {
  [days, unreadDays] = [all, all.filter((other) => other < since.slice(0, 10))];
}

/**
 * Resolves when the script has run, has failed, or keeps us waiting too long.
 * @param {string} address A name in the archive, with `?` and a checksum if that is known.
 * @returns {Promise<void>}
 */
function load(address) {
  const [name, version = Date.now()] = address.split("?");
  progress.waiting++;
  return new Promise((resolve) => {
    let outcome = "";
    /** @param {string} next */
    const end = (next) => {
      progress.waiting -= Number(!outcome);
      progress.lost += Number(next === "lost") - Number(outcome === "lost");
      outcome = next;
      clearTimeout(timer);
      resolve();
      dispatchEvent(new Event("rows"));
    };
    const timer = setTimeout(end, PATIENCE_MS + 50 * progress.waiting, "lost");
    const script = element("script", { src: `${root}archive/${encodeURIComponent(name)}.js?${version}`, onload: () => end("loaded"), onerror: () => end("lost") });
    script.dataset.name = name;
    document.head.append(script);
  });
}

/** @param {string} date */
async function loadDay(date) {
  for (let name = /** @type {string | null | undefined} */ (list + date); name; name = nextSheets.get(name)) {
    progress.archiveSheets++;
    if (!nextSheets.has(name)) await load(name);
  }
}

const loadCalendar = () => (calendar ??= load(`${list}index`));

/** Those of the page's own days. */
const loadRows = () => (ownSheets ??= day ? loadDay(day) : Promise.all(sheetNames.map(load)));

/**
 * Reads older days for a search.
 * @param {() => boolean} wantsMore
 */
async function searchArchive(wantsMore) {
  if (isSearching || day) return;
  isSearching = true;
  await loadCalendar();
  while (unreadDays.length && progress.archiveSheets < progress.archiveLimit && wantsMore()) {
    await Promise.all(unreadDays.splice(-DAYS_AT_ONCE).map(loadDay));
  }
  isSearching = false;
  dispatchEvent(new Event("rows"));
}

function searchFurther() {
  progress.archiveLimit = progress.archiveSheets + SEARCHED_SHEETS;
}
