// The raster tiles behind a map. One that fails is asked for again, ever more seldom, and meanwhile
// a part of a coarser one stands in. That also serves where the server's zoom levels end.
/* global element */
/* exported Tiles */
"use strict";

/** Beyond this, a stand-in would be two of its pixels wide. */
const MOST_LEVELS_UP = 7;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 600000;

/** @typedef {{ image: HTMLImageElement, failures: number, state: "loading" | "loaded" | "failed" | "due" }} Tile */

class Tiles {
  /**
   * @param {string} template With {z}, {x} and {y}.
   * @param {() => void} onChange
   */
  constructor(template, onChange) {
    this.template = template;
    this.onChange = onChange;
    /** By address. @type {Map<string, Tile>} */
    this.all = new Map();
    addEventListener("online", () => this.all.forEach((tile) => this.makeDue(tile)));
  }

  /** @type {(zoom: number, x: number, y: number) => string} */
  address(zoom, x, y) {
    return this.template.replace("{z}", String(zoom)).replace("{x}", String(x)).replace("{y}", String(y));
  }

  /**
   * The best picture that there is of a tile's ground, with the left, top and width of that ground in it.
   * "none" if all that could serve have failed.
   * @param {number} zoom
   * @param {number} x
   * @param {number} y
   * @returns {{ image: HTMLImageElement, part: [number, number, number] } | "loading" | "none"}
   */
  picture(zoom, x, y) {
    let allFailed = true;
    for (let up = 0; up <= Math.min(zoom, MOST_LEVELS_UP); up++) {
      const src = this.address(zoom - up, x >> up, y >> up);
      /** A coarser one is asked for only when the finer have failed. @type {Tile | undefined} */
      const tile = allFailed ? this.ask(src) : this.all.get(src);
      if (tile?.state === "loaded") {
        const width = tile.image.naturalWidth / 2 ** up;
        return { image: tile.image, part: [(x % 2 ** up) * width, (y % 2 ** up) * width, width] };
      }
      allFailed &&= Boolean(tile?.failures);
    }
    return allFailed ? "none" : "loading";
  }

  /** @param {string} src */
  ask(src) {
    const known = this.all.get(src);
    if (known && known.state !== "due") return known;
    /** @type {Tile} */
    const tile = { image: element("img", { src }), failures: known?.failures ?? 0, state: "loading" };
    tile.image.onload = () => {
      tile.state = "loaded";
      this.onChange();
    };
    tile.image.onerror = () => {
      tile.state = "failed";
      setTimeout(() => this.makeDue(tile), Math.min(FIRST_RETRY_MS * 2 ** tile.failures++, LONGEST_RETRY_MS));
      this.onChange();
    };
    this.all.set(src, tile);
    return tile;
  }

  /**
   * It is asked for when it is next in sight.
   * @param {Tile} tile
   */
  makeDue(tile) {
    if (tile.state !== "failed") return;
    tile.state = "due";
    this.onChange();
  }
}
