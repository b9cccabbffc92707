// A changeset's map on a canvas. It takes the shapes from the page's SVG, which it replaces.
// Positions are in Web Mercator with the world 2^32 wide, counted from the page's own origin.
/* global element, pagePart, Tiles */
/* exported EditMap, addContext */
"use strict";

/** @typedef {[number, number]} Point */
/** @typedef {{ lines: Point[][], box: [number, number, number, number] }} Figure */
/** @typedef {Figure & { object: string, is: Set<string>, role: string }} Shape */
/** @typedef {Figure & { kind: number, name: string, object: string }} Surrounding */

const WORLD = 2 ** 32;
/** For each class of the surroundings: its colour's name, and its width in metres or 0 for an area. */
const SURROUNDINGS = /** @type {const} */ ([["major", 10], ["road", 6], ["water", 0], ["water", 3], ["path", 1.2], ["building", 0]]);
const ROLES = ["parent", "modified", "deleted", "created"];
/** The narrowest view of one object: some 40 m, so that there is a street to see. */
const LEAST_SPAN = 5000;
const ARROW_PIXELS = 70;
const RING_PIXELS = 13;
const mapOrigin = (pagePart("#map").dataset.origin ?? "").split(" ").map(Number);
/** @type {Surrounding[]} */
const surroundings = [];

/**
 * @param {Point} start
 * @param {number[]} steps
 * @param {number} unit
 */
function walk([x, y], steps, unit) {
  /** @type {Point[]} */
  const line = [];
  for (let i = 0; i < steps.length; i += 2) line.push([(x += steps[i] * unit), (y += steps[i + 1] * unit)]);
  return line;
}

/** @param {Point[][]} lines */
function figureOf(lines) {
  /** @type {Figure["box"]} */
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of lines.flat()) {
    [box[0], box[1], box[2], box[3]] = [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)];
  }
  return { lines, box };
}

/**
 * Each tile of the surroundings calls this.
 * @param {number} column
 * @param {number} row
 * @param {[number, string, number[], number?][]} ways
 */
function addContext(column, row, ways) {
  for (const [kind, name, steps, id] of ways) {
    // The 32-bit difference takes the shorter way round the world.
    const line = walk([(column * 2 ** 17 - mapOrigin[0]) | 0, row * 2 ** 17 - mapOrigin[1]], steps, 64);
    surroundings.push({ kind, name, object: `way-${id}`, ...figureOf([line]) });
  }
  dispatchEvent(new Event("surroundings"));
}

/** @param {SVGPathElement} path */
function shapeOf(path) {
  const lines = (path.getAttribute("d") ?? "").split("M").slice(1);
  const is = new Set(path.classList);
  const figure = figureOf(lines.map((line) => walk([0, 0], line.split(/[ l]/).map(Number), 1)));
  return { object: path.dataset.object ?? "", is, role: ROLES.find((role) => is.has(role)) ?? "", ...figure };
}

/**
 * @param {Point} point
 * @param {Point} from
 * @param {Point} to
 */
function distanceToSegment([x, y], [ax, ay], [bx, by]) {
  const along = Math.max(0, Math.min(1, ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2) || 0));
  return Math.hypot(ax + along * (bx - ax) - x, ay + along * (by - ay) - y);
}

/**
 * @param {Point} point
 * @param {Point[]} ring
 */
function isInside([x, y], ring) {
  const crossed = ring.slice(1).filter(([bx, by], i) => by > y !== ring[i][1] > y && x < bx + ((y - by) * (ring[i][0] - bx)) / (ring[i][1] - by));
  return crossed.length % 2 === 1;
}

class EditMap {
  /** @param {(object: string) => void} onChoose */
  constructor(onChoose) {
    this.figure = pagePart("#map");
    const all = Array.from(this.figure.querySelectorAll("path"), shapeOf);
    this.shapes = all.filter(({ is }) => !is.has("flagged") && !is.has("moves"));
    this.flags = all.filter(({ is }) => is.has("flagged"));
    this.moves = all.filter(({ is }) => is.has("moves"));
    /** @type {Map<string, Shape[]>} */
    this.byObject = new Map();
    for (const shape of this.shapes) this.byObject.set(shape.object, [...(this.byObject.get(shape.object) ?? []), shape]);
    this.canvas = element("canvas", { tabIndex: 0, role: "application", ariaLabel: "Map. The arrow keys move it, and plus and minus zoom." });
    this.figure.querySelector("svg")?.replaceWith(this.canvas);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    /** @type {Point} */
    this.centre = [0, 0];
    /** Pixels for each unit. */
    this.scale = 1;
    this.size = [1, 1];
    this.view = "both";
    this.chosen = "";
    /** @type {Set<string> | null} The objects that a search has found. */
    this.found = null;
    this.tiles = new Tiles(this.figure.dataset.tiles ?? "", () => this.redraw());
    this.isDue = false;
    this.listen(onChoose);
    this.fitAll();
  }

  /** @param {(object: string) => void} onChoose */
  listen(onChoose) {
    const { canvas } = this;
    /** @type {Map<number, Point>} */
    const pointers = new Map();
    let dragged = 0;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      dragged = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
      const from = pointers.get(pointerId);
      if (!from) return;
      const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
      pointers.set(pointerId, [x, y]);
      dragged += Math.hypot(x - from[0], y - from[1]);
      this.pan((from[0] - x) / pointers.size, (from[1] - y) / pointers.size);
      if (!other) return;
      const spread = Math.hypot(x - other[0], y - other[1]) / Math.hypot(from[0] - other[0], from[1] - other[1]);
      if (spread > 0 && spread < Infinity) this.zoom(spread, [(x + other[0]) / 2, (y + other[1]) / 2]);
    });
    canvas.addEventListener("pointerup", ({ pointerId, offsetX, offsetY, pointerType }) => {
      if (pointers.delete(pointerId) && dragged < 6) onChoose(this.objectAt([offsetX, offsetY], pointerType === "mouse" ? 8 : 16));
    });
    canvas.addEventListener("pointercancel", ({ pointerId }) => pointers.delete(pointerId));
    canvas.addEventListener("dblclick", ({ offsetX, offsetY }) => this.zoom(2, [offsetX, offsetY]));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 6 : 200)), [event.offsetX, event.offsetY]);
    });
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => this.pan(-80, 0),
      ArrowRight: () => this.pan(80, 0),
      ArrowUp: () => this.pan(0, -80),
      ArrowDown: () => this.pan(0, 80),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      0: () => this.fitAll(),
    };
    canvas.addEventListener("keydown", (event) => {
      if (!(event.key in keys) || event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    });
    new ResizeObserver(() => this.redraw()).observe(canvas);
    addEventListener("surroundings", () => this.redraw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    this.centre = [this.centre[0] + right / this.scale, this.centre[1] + down / this.scale];
    this.redraw();
  }

  /**
   * @param {number} factor
   * @param {Point} [pixel] That stays where it is.
   */
  zoom(factor, pixel = [this.size[0] / 2, this.size[1] / 2]) {
    const before = this.unproject(pixel);
    this.scale = Math.max(256 / WORLD, Math.min(8, this.scale * factor));
    const after = this.unproject(pixel);
    this.pan((before[0] - after[0]) * this.scale, (before[1] - after[1]) * this.scale);
  }

  /**
   * @param {Figure["box"]} box
   * @param {number} least The narrowest view.
   */
  fit([west, north, east, south], least) {
    this.size = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.centre = [(west + east) / 2, (north + south) / 2];
    this.scale = 0.75 * Math.min(this.size[0] / Math.max(east - west, least), this.size[1] / Math.max(south - north, least));
    this.redraw();
  }

  fitAll() {
    const [width, height] = (this.figure.dataset.size ?? "").split(" ").map(Number);
    this.fit([-width / 2, -height / 2, width / 2, height / 2], 1);
  }

  /**
   * Shows what changed of an object and where it is flagged, as closely as a small move needs.
   * @param {string} object
   */
  fitObject(object) {
    const shapes = this.byObject.get(object) ?? [];
    const [before, after] = ["old", "new"].map((side) => shapes.filter((shape) => shape.is.has(side)).flatMap((shape) => shape.lines.flat()));
    const [known, kept] = [before, after].map((points) => new Set(points.map(String)));
    const differing = [...before, ...after].filter((point) => known.has(String(point)) !== kept.has(String(point)));
    // Up to release 0.3.0 a ring lies at its way's middle, which may be far from the change.
    const rings = this.flags.filter((ring) => ring.object === object && this.figure.dataset.rings);
    const lines = [...(differing.length ? [differing] : shapes.flatMap((shape) => shape.lines)), ...rings.flatMap((ring) => ring.lines)];
    const { box } = figureOf(lines);
    const span = Math.max(box[2] - box[0], box[3] - box[1]);
    if (lines.length) this.fit(box, before.length && after.length && span ? Math.max(LEAST_SPAN, Math.min(8000, 8 * span)) : 8000);
  }

  /** @type {(point: Point) => Point} */
  project([x, y]) {
    return [(x - this.centre[0]) * this.scale + this.size[0] / 2, (y - this.centre[1]) * this.scale + this.size[1] / 2];
  }

  /** @type {(pixel: Point) => Point} */
  unproject([x, y]) {
    return [(x - this.size[0] / 2) / this.scale + this.centre[0], (y - this.size[1] / 2) / this.scale + this.centre[1]];
  }

  /** @param {Figure} figure */
  isInSight({ box }) {
    const [reachX, reachY] = this.size.map((pixels) => (pixels / 2 + 20) / this.scale);
    const [x, y] = this.centre;
    return box[0] < x + reachX && box[2] > x - reachX && box[1] < y + reachY && box[3] > y - reachY;
  }

  /** @param {Shape} shape */
  isShown(shape) {
    return this.isInSight(shape) && !shape.is.has({ before: "new", after: "old" }[this.view] ?? "");
  }

  /**
   * Points win over lines, lines over areas and relations, and what is there over what was.
   * @param {Point} pixel
   * @param {number} reach In pixels.
   */
  objectAt(pixel, reach) {
    const point = this.unproject(pixel);
    let [best, nearest] = ["", Infinity];
    for (const shape of this.shapes.filter((shape) => this.isShown(shape))) {
      let pixels = Infinity;
      for (const line of shape.lines) for (let i = 1; i < line.length; i++) pixels = Math.min(pixels, distanceToSegment(point, line[i - 1], line[i]) * this.scale);
      if (pixels > reach && !(shape.is.has("area") && isInside(point, shape.lines[0]))) continue;
      const look = ["point", "vertex", "line", "area", "halo"].findIndex((look) => shape.is.has(look));
      const rank = Math.min(pixels, reach) + reach * (look / 2 + (shape.is.has("old") ? 0.25 : 0));
      if (rank < nearest) [best, nearest] = [shape.object, rank];
    }
    // A broken route may have nothing but its ring.
    return best || (this.flags.find(({ lines: [[at]] }) => distanceToSegment(point, at, at) * this.scale <= RING_PIXELS + reach)?.object ?? "");
  }

  redraw() {
    if (!this.isDue) requestAnimationFrame(() => this.draw());
    this.isDue = true;
  }

  draw() {
    const { canvas, pen } = this;
    const style = getComputedStyle(canvas);
    /** @param {string} name */
    const colour = (name) => style.getPropertyValue(`--${name}`);
    this.isDue = false;
    this.size = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = this.size.map((pixels) => pixels * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineCap = pen.lineJoin = "round";
    pen.font = "12px system-ui, sans-serif";
    const latitude = Math.atan(Math.sinh(Math.PI * (1 - (2 * (mapOrigin[1] + this.centre[1])) / WORLD)));
    const pixelsPerMetre = (this.scale * WORLD) / 40075017 / Math.cos(latitude);
    this.drawTiles(colour);
    // The surroundings are today's, and so have what this changeset made of a way.
    const isEarly = (/** @type {Surrounding} */ { object }) => this.view !== "after" && this.byObject.get(object)?.some(({ is }) => is.has("new"));
    const near = surroundings.filter((way) => this.isInSight(way) && !isEarly(way));
    this.drawSurroundings(near, colour, pixelsPerMetre);
    this.drawEdits(colour);
    if (pixelsPerMetre > 0.25) this.drawNames(near, colour);
    this.drawFlags(colour);
    this.drawScale(colour, pixelsPerMetre);
    Object.assign(canvas.dataset, { centre: this.centre.map(Math.round).join(" "), zoom: Math.log2((this.scale * WORLD) / 256).toFixed(2) });
  }

  /** @param {Figure} figure */
  trace({ lines }) {
    for (const line of lines) {
      this.pen.moveTo(...this.project(line[0]));
      for (const point of line.slice(1)) this.pen.lineTo(...this.project(point));
    }
  }

  /** @param {(name: string) => string} colour */
  drawTiles(colour) {
    const { template } = this.tiles;
    if (!template) return;
    /** @param {string} words Empty if all is well. */
    const explain = (words) => {
      const note = pagePart("#no-tiles");
      if (note.textContent !== words) Object.assign(note, { textContent: words, hidden: !words });
    };
    // They answer a request without a Referer with a picture of their refusal, which no script can tell from a map.
    if (location.protocol === "file:" && /^https:\/\/([a-z]+\.)*openstreetmap\.org\//.test(template)) {
      explain("OpenStreetMap's tile servers refuse pages that are opened as files. Run “python3 -m http.server” in the folder review, and open the address that it prints.");
      return;
    }
    const zoom = Math.max(0, Math.min(19, Math.round(Math.log2((this.scale * WORLD) / 256))));
    const [count, width] = [2 ** zoom, WORLD / 2 ** zoom];
    const [first, last] = [this.unproject([0, 0]), this.unproject([this.size[0], this.size[1]])].map((corner) =>
      corner.map((at, axis) => Math.floor((at + mapOrigin[axis]) / width)),
    );
    let lacking = "";
    this.pen.globalAlpha = Number(colour("tile-opacity"));
    for (let x = first[0]; x <= last[0]; x++) {
      for (let y = Math.max(0, first[1]); y <= Math.min(count - 1, last[1]); y++) {
        const column = x & (count - 1);
        const picture = this.tiles.picture(zoom, column, y);
        if (picture === "none") lacking ||= this.tiles.address(zoom, column, y);
        if (typeof picture === "string") continue;
        const [left, top, pixels] = picture.part;
        const corner = this.project([x * width - mapOrigin[0], y * width - mapOrigin[1]]);
        this.pen.drawImage(picture.image, left, top, pixels, pixels, ...corner, width * this.scale, width * this.scale);
      }
    }
    explain(lacking && `Some tiles did not load, such as ${lacking}. They will be asked for again.`);
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {Surrounding[]} near
   * @param {(name: string) => string} colour
   * @param {number} pixelsPerMetre
   */
  drawSurroundings(near, colour, pixelsPerMetre) {
    const { pen } = this;
    for (const kind of [2, 3, 5, 4, 1, 0].filter((kind) => kind < 4 || pixelsPerMetre > 0.08)) {
      const [name, metres] = SURROUNDINGS[kind];
      pen.fillStyle = pen.strokeStyle = colour(name);
      pen.lineWidth = Math.max(1, Math.min(metres * pixelsPerMetre, 2 * metres));
      for (const way of near.filter((way) => way.kind === kind)) {
        pen.beginPath();
        this.trace(way);
        if (metres) pen.stroke();
        else pen.fill();
      }
    }
  }

  /**
   * Each name once, along its longest stretch in sight, where no other is.
   * @param {Surrounding[]} near
   * @param {(name: string) => string} colour
   */
  drawNames(near, colour) {
    const { pen, size } = this;
    /** @type {Map<string, { from: Point, to: Point, length: number }>} */
    const best = new Map();
    for (const { name, lines } of near.filter((way) => way.name)) {
      const points = lines[0].map((point) => this.project(point));
      for (let i = 1; i < points.length; i++) {
        const [a, b] = [points[i - 1], points[i]];
        const steps = Math.max(1, Math.min(400, Math.round(Math.hypot(b[0] - a[0], b[1] - a[1]) / 20)));
        /** @type {Point[]} */
        const along = Array.from({ length: steps + 1 }, (_, n) => [a[0] + ((b[0] - a[0]) * n) / steps, a[1] + ((b[1] - a[1]) * n) / steps]);
        const inSight = along.filter(([x, y]) => x > 20 && y > 20 && x < size[0] - 20 && y < size[1] - 20);
        const [from, to] = [inSight[0], inSight[inSight.length - 1]];
        const length = from ? Math.hypot(to[0] - from[0], to[1] - from[1]) : 0;
        if (length > (best.get(name)?.length ?? 12)) best.set(name, { from, to, length });
      }
    }
    /** @type {[number, number, number][]} */
    const taken = [];
    Object.assign(pen, { textAlign: "center", fillStyle: colour("faint"), strokeStyle: colour("ground"), lineWidth: 3 });
    for (const [name, { from, to }] of [...best].sort((a, b) => b[1].length - a[1].length).slice(0, 80)) {
      const [x, y, reach] = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2, pen.measureText(name).width / 2];
      if (taken.some(([otherX, otherY, other]) => Math.hypot(x - otherX, y - otherY) < 0.8 * (reach + other))) continue;
      taken.push([x, y, reach]);
      pen.save();
      pen.translate(x, y);
      pen.rotate(Math.atan((to[1] - from[1]) / (to[0] - from[0])));
      pen.strokeText(name, 0, -7);
      pen.fillText(name, 0, -7);
      pen.restore();
    }
  }

  /** @param {(name: string) => string} colour */
  drawEdits(colour) {
    const { pen } = this;
    const colours = Object.fromEntries(ROLES.map((role) => [role, colour(role)]));
    const shown = this.shapes.filter((shape) => this.isShown(shape));
    Object.assign(pen, { strokeStyle: colour("chosen"), lineWidth: 18 });
    pen.beginPath();
    for (const shape of shown.filter((shape) => shape.object === this.chosen)) {
      this.trace(shape);
      this.dot(shape.lines[0][0], 2);
    }
    pen.stroke();
    for (const shape of shown) {
      const { is, box, object } = shape;
      const isFormer = is.has("old") && this.view === "both";
      const isTiny = Math.max(box[2] - box[0], box[3] - box[1]) * this.scale < 5;
      const alpha = (this.found && !this.found.has(object) ? 0.15 : 1) * (is.has("halo") ? 0.3 : 1);
      pen.fillStyle = pen.strokeStyle = colours[shape.role];
      pen.globalAlpha = alpha;
      pen.lineWidth = is.has("halo") ? 10 : isFormer ? 2 : 3;
      pen.setLineDash(isFormer && !isTiny ? [3, is.has("halo") ? 14 : 6] : []);
      pen.beginPath();
      if (isTiny) {
        // A former position is a ring that is wider than the dot, so that the least move shows.
        pen.lineWidth = 1.5;
        this.dot(shape.lines[0][0], (is.has("vertex") ? 3 : is.has("halo") ? 9 : 5.5) + (isFormer ? 2.5 : 0));
        if (isFormer) pen.stroke();
        else pen.fill();
        const moved = isFormer && object.startsWith("node") && this.byObject.get(object)?.[1];
        if (moved) this.drawMove(shape.lines[0][0], moved.lines[0][0]);
        continue;
      }
      this.trace(shape);
      pen.stroke();
      pen.setLineDash([]);
      if (is.has("area")) {
        pen.globalAlpha = alpha * (isFormer ? 0.08 : 0.2);
        pen.fill();
      } else if (is.has("forward") || is.has("backward") || (object === this.chosen && is.has("line"))) {
        if (isFormer) pen.strokeStyle = colours.deleted;
        this.drawDirection(shape, isFormer);
      }
    }
    pen.setLineDash([]);
    Object.assign(pen, { globalAlpha: 1, lineWidth: 1.5, strokeStyle: colours.modified });
    const moves = this.view === "both" ? this.moves.filter((shape) => this.isInSight(shape)) : [];
    for (const [from, to] of moves.flatMap((shape) => shape.lines)) this.drawMove(from, to);
  }

  /** @param {(name: string) => string} colour */
  drawFlags(colour) {
    Object.assign(this.pen, { strokeStyle: colour("ink"), lineWidth: 1.5 });
    this.pen.beginPath();
    for (const { lines } of this.flags.filter((flag) => this.isInSight(flag))) this.dot(lines[0][0], RING_PIXELS);
    this.pen.stroke();
  }

  /**
   * @param {Point} point
   * @param {number} radius
   */
  dot(point, radius) {
    const [x, y] = this.project(point);
    this.pen.moveTo(x + radius, y);
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
  }

  /**
   * @param {Point} from
   * @param {Point} to
   */
  drawMove(from, to) {
    this.pen.beginPath();
    this.trace(figureOf([[from, to]]));
    this.pen.stroke();
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]) * this.scale;
    if (length >= 14) this.drawArrow(from, to, 0.6, 0);
  }

  /**
   * Arrows at even steps along a line, however close its nodes are. The former ones lie beside it.
   * @param {Shape} shape
   * @param {boolean} isFormer
   */
  drawDirection({ lines, is }, isFormer) {
    const reach = Math.hypot(...this.size);
    for (const drawn of lines) {
      const line = is.has("backward") ? [...drawn].reverse() : drawn;
      const lengths = line.slice(1).map(([x, y], i) => Math.hypot(x - line[i][0], y - line[i][1]) * this.scale);
      let next = Math.min(ARROW_PIXELS, lengths.reduce((sum, length) => sum + length, 0)) / 2;
      lengths.forEach((length, i) => {
        // Of a long segment, only the stretch near the view is worth drawing.
        const away = Math.hypot(line[i][0] - this.centre[0], line[i][1] - this.centre[1]) * this.scale;
        for (; next < length; next += ARROW_PIXELS) {
          if (Math.abs(next - away) < reach) this.drawArrow(line[i], line[i + 1], next / length, isFormer ? 2 : 0);
        }
        next -= length;
      });
    }
  }

  /**
   * @param {Point} from
   * @param {Point} to
   * @param {number} share How far along.
   * @param {number} aside In arrow widths.
   */
  drawArrow(from, to, share, aside) {
    const [[ax, ay], [bx, by]] = [this.project(from), this.project(to)];
    const length = Math.hypot(bx - ax, by - ay);
    const [dx, dy] = [(6 * (bx - ax)) / length, (6 * (by - ay)) / length];
    const [x, y] = [ax + share * (bx - ax) - aside * dy, ay + share * (by - ay) + aside * dx];
    this.pen.beginPath();
    this.pen.moveTo(x - dx - dy, y - dy + dx);
    this.pen.lineTo(x, y);
    this.pen.lineTo(x - dx + dy, y - dy - dx);
    this.pen.stroke();
  }

  /**
   * @param {(name: string) => string} colour
   * @param {number} pixelsPerMetre
   */
  drawScale(colour, pixelsPerMetre) {
    const power = 10 ** Math.floor(Math.log10(100 / pixelsPerMetre));
    const metres = power * ([5, 2].find((factor) => factor * power * pixelsPerMetre <= 100) ?? 1);
    const label = metres >= 1000 ? `${metres / 1000} km` : metres >= 1 ? `${metres} m` : `${Math.round(metres * 100)} cm`;
    Object.assign(this.pen, { textAlign: "left", fillStyle: colour("ink") });
    this.pen.fillRect(10, this.size[1] - 10, metres * pixelsPerMetre, 2);
    this.pen.fillText(label, 10, this.size[1] - 15);
  }
}
