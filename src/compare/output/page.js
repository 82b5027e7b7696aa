// @ts-check
"use strict";

/**
 * Each pixel of a layer stands for a square of `step`. Its pictures are data URLs. A map is 0 where
 * the two are alike and 1 where an error is tolerated, and rises from 2 with the error.
 * @typedef {{x: number, y: number, step: number, a?: string, b?: string, map?: string}} Layer
 * @typedef {{size: number[], worst: number[], legend: string, levels: string, layers: Layer[]}} Pictures
 * @typedef {{x: number, y: number, step: number, canvas: HTMLCanvasElement}} Drawn
 * @typedef {"a" | "b" | "map"} Kind
 * @typedef {{name: string, a: ?string, b: ?string, status: string, summary: string, psnr: ?number,
 *   ssim: ?number, flip: ?number, differing_pixels: ?number, max_error: ?number}} Failure
 */

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const parsed = (/** @type {string} */ id) => JSON.parse(element(id)?.textContent ?? "null");
const contextOf = (/** @type {HTMLCanvasElement} */ canvas) =>
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** @type {Failure[]} */
const failures = parsed("failures");
const view = /** @type {HTMLCanvasElement} */ (element("view"));
const slider = /** @type {HTMLInputElement} */ (element("slider"));
const filter = /** @type {HTMLInputElement} */ (element("filter"));
const rows = failures.map(makeRow);

const MODES = { 1: "side", 2: "slider", 3: "blink", 4: "map" };
const TITLES = { a: "A", b: "B, the reference", map: "Error map" };
const GAP = 8;
const MOST_ZOOM = 128;

const state = {
  index: -1,
  mode: "side",
  /** @type {?Pictures} */ pictures: null,
  /** @type {Record<Kind, Drawn[]>} */ drawn: { a: [], b: [], map: [] },
  zoom: 0, // screen pixels for each of the picture's, or 0 to fit it
  centre: [0, 0],
  /** @type {?number[]} */ pointer: null,
  blinking: true,
  /** @type {Kind} */ blinked: "a",
};

/** @param {Failure} failure */
function figureOf(failure) {
  if (failure.status === "failed") return "error";
  if (failure.a === null) return "missing";
  if (failure.b === null) return "new";
  if (!failure.max_error) return failure.summary.split(/[ :]/)[0];
  if (failure.differing_pixels !== null) return `${failure.differing_pixels} px`;
  if (failure.flip !== null) return `FLIP ${failure.flip.toFixed(4)}`;
  if (failure.ssim !== null) return `SSIM ${failure.ssim.toFixed(4)}`;
  return `${failure.psnr?.toFixed(1)} dB`;
}

/** @param {Failure} failure @param {number} index */
function makeRow(failure, index) {
  const row = document.createElement("div");
  row.id = `failure-${index}`;
  row.title = failure.name;
  row.setAttribute("role", "option");
  for (const text of [failure.name, figureOf(failure)])
    row.appendChild(document.createElement("span")).textContent = text;
  row.onclick = () => select(index);
  return row;
}

/**
 * From purple through red to yellow.
 * 
 * @param {Uint8ClampedArray} pixels
 */
function colourMap(pixels) {
  for (let i = 0; i < pixels.length; i += 4) {
    const level = pixels[i];
    const tolerated = level === 1;
    pixels[i] = tolerated ? 60 : 120 + 2 * level;
    pixels[i + 1] = tolerated ? 120 : Math.max(20, 1.5 * level - 130);
    pixels[i + 2] = tolerated ? 255 : 140 - 1.5 * level;
    pixels[i + 3] = level && (tolerated ? 150 : 90 + 5 * level);
  }
}

/** @param {Layer} layer @param {Kind} kind @returns {Promise<Drawn>} */
async function decode(layer, kind) {
  const image = new Image();
  image.src = layer[kind] ?? "";
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = image.width;
  canvas.height = image.height;
  const context = contextOf(canvas);
  context.drawImage(image, 0, 0);
  if (kind === "map") {
    const data = context.getImageData(0, 0, image.width, image.height);
    colourMap(data.data);
    context.putImageData(data, 0, 0);
  }
  return { x: layer.x, y: layer.y, step: layer.step, canvas };
}

/** @param {?Pictures} pictures */
function legendOf(pictures) {
  if (!pictures) return "This page has no pictures of this pair.";
  return [
    pictures.legend && `The map shows ${pictures.legend}, from purple to yellow for the worst. Blue is within the tolerance.`,
    pictures.levels && `The samples are ${pictures.levels}.`,
    pictures.layers.length > 1 && "To keep the page small, only the pixels within the dashed frame are exact.",
  ].filter(Boolean).join(" ");
}

/** @param {number} index */
async function select(index) {
  rows[state.index]?.setAttribute("aria-selected", "false");
  rows[index].setAttribute("aria-selected", "true");
  rows[index].scrollIntoView({ block: "nearest" });
  element("list").setAttribute("aria-activedescendant", rows[index].id);
  element("name").textContent = failures[index].name;
  element("summary").textContent = failures[index].summary;
  view.setAttribute("aria-busy", "true");
  /** @type {?Pictures} */
  const pictures = parsed(`pictures-${index}`);
  Object.assign(state, { index, pictures: null, zoom: 0, pointer: null });
  element("legend").textContent = legendOf(pictures);
  draw();
  const layersOf = (/** @type {Kind} */ kind) =>
    Promise.all((pictures?.layers ?? []).filter((layer) => layer[kind]).map((layer) => decode(layer, kind)));
  const [a, b, map] = await Promise.all([layersOf("a"), layersOf("b"), layersOf("map")]);
  if (state.index !== index) return;
  Object.assign(state, { pictures, drawn: { a, b, map } });
  draw();
  view.setAttribute("aria-busy", "false");
}

/** @param {number} by */
function step(by) {
  let index = state.index + by;
  while (rows[index]?.hidden) index += by;
  if (rows[index]) select(index);
}

/**
 * Each pane shows the same part of its picture.
 * 
 * @returns {{kind: Kind, left: number, width: number}[]}
 */
function panes() {
  /** @type {Kind[]} */
  const kinds = state.mode === "side" ? ["a", "b"] : [state.mode === "map" ? "map" : state.mode === "blink" ? state.blinked : "b"];
  if (state.mode === "side" && state.drawn.map.length) kinds.push("map");
  const pitch = Math.floor((view.width + GAP) / kinds.length);
  return kinds.map((kind, i) => ({ kind, left: i * pitch, width: pitch - GAP }));
}

/** The zoom and the centre that are in effect. */
function camera() {
  const size = state.pictures?.size ?? [1, 1];
  const fit = Math.min(panes()[0].width / size[0], view.height / size[1], MOST_ZOOM);
  const least = fit > 1 ? Math.floor(fit) : fit;
  return state.zoom > least
    ? { zoom: state.zoom, centre: state.centre }
    : { zoom: least, centre: size.map((side) => side / 2) };
}

/** @param {CanvasRenderingContext2D} context @param {Drawn[]} layers @param {string} ground */
function drawLayers(context, layers, ground) {
  for (const { x, y, step, canvas } of layers) {
    const [width, height] = [canvas.width * step, canvas.height * step];
    context.fillStyle = ground;
    context.fillRect(x, y, width, height);
    context.imageSmoothingEnabled = camera().zoom * step < 1;
    context.drawImage(canvas, x, y, width, height);
  }
}

/**
 * The map lies over a dim reference, a layer at a time.
 * 
 * @param {CanvasRenderingContext2D} context
 */
function drawMap(context) {
  state.drawn.map.forEach((layer, i) => {
    drawLayers(context, [state.drawn.b[i]], "#a0a0a0");
    drawLayers(context, [layer], "#18181cd0");
  });
}

/**
 * Rings the worst pixel, and frames the exact part.
 * 
 * @param {CanvasRenderingContext2D} context
 * 
 * @param {Kind} kind
 */
function drawMarks(context, kind) {
  const { zoom } = camera();
  const [x, y] = state.pictures?.worst ?? [0, 0];
  context.lineWidth = 1.5 / zoom;
  context.strokeStyle = "#00ffff";
  context.beginPath();
  if (kind === "map" && state.drawn.map.length) context.arc(x + 0.5, y + 0.5, 0.8 + 9 / zoom, 0, 2 * Math.PI);
  context.stroke();
  const exact = state.drawn[kind][1];
  context.setLineDash([4 / zoom, 4 / zoom]);
  if (exact) context.strokeRect(exact.x, exact.y, exact.canvas.width, exact.canvas.height);
}

/**
 * Only the part from `from` to `to` is drawn.
 * 
 * @param {Kind} kind
 * 
 * @param {{left: number, width: number}} pane
 * 
 * @param {number} from
 * 
 * @param {number} to
 */
function drawPane(kind, pane, from, to) {
  const context = contextOf(view);
  const { zoom, centre } = camera();
  context.save();
  context.beginPath();
  context.rect(from, 0, to - from, view.height);
  context.clip();
  context.fillStyle = "#101013";
  context.fillRect(from, 0, to - from, view.height);
  context.save();
  context.translate(Math.round(pane.left + pane.width / 2 - centre[0] * zoom), Math.round(view.height / 2 - centre[1] * zoom));
  context.scale(zoom, zoom);
  if (kind === "map") drawMap(context);
  else drawLayers(context, state.drawn[kind], "#a0a0a0");
  drawMarks(context, kind);
  context.restore();
  context.translate(from, 0);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "13px system-ui, sans-serif";
  context.fillStyle = "#000000c0";
  context.fillRect(0, 0, context.measureText(TITLES[kind]).width + 12, 22);
  context.fillStyle = "#ffffff";
  context.fillText(TITLES[kind], 6, 16);
  context.restore();
}

/** @param {Kind} kind @param {number[]} at */
function valuesAt(kind, at) {
  const exact = state.drawn[kind].find((layer) => layer.step === 1);
  if (!exact) return "none";
  const [x, y] = [at[0] - exact.x, at[1] - exact.y];
  if (x < 0 || y < 0 || x >= exact.canvas.width || y >= exact.canvas.height) return "not kept";
  const pixel = contextOf(exact.canvas).getImageData(x, y, 1, 1).data;
  return pixel.slice(0, pixel[3] === 255 ? 3 : 4).join(" ");
}

function draw() {
  view.width = view.clientWidth * devicePixelRatio;
  view.height = view.clientHeight * devicePixelRatio;
  slider.hidden = state.mode !== "slider";
  for (const [key, mode] of Object.entries(MODES))
    document.querySelector(`[data-key="${key}"]`)?.setAttribute("aria-pressed", String(mode === state.mode));
  element("readout").textContent = "";
  if (!state.pictures) return;
  const split = state.mode === "slider" ? Math.round((view.width * slider.valueAsNumber) / 100) : 0;
  for (const pane of panes()) drawPane(pane.kind, pane, pane.left + split + Number(split > 0), pane.left + pane.width);
  if (split) drawPane("a", panes()[0], 0, split);
  const { zoom, centre } = camera();
  const at = (state.pointer ?? centre).map(Math.floor);
  element("readout").textContent =
    `Zoom ${Math.round(zoom * 100)}%. At x ${at[0]}, y ${at[1]}, A is ${valuesAt("a", at)} and B is ${valuesAt("b", at)}.`;
}

/** @param {number} zoom @param {number[]} centre */
function look(zoom, centre) {
  const size = state.pictures?.size ?? [1, 1];
  state.zoom = Math.min(zoom, MOST_ZOOM);
  state.centre = centre.map((value, i) => Math.min(Math.max(value, 0.5), size[i] - 0.5));
}

/**
 * Keeps the point `fixed` where it is on the screen.
 * 
 * @param {number} factor
 * 
 * @param {number[]} fixed
 */
function zoomBy(factor, fixed) {
  const { zoom, centre } = camera();
  const next = Math.min(2 ** Math.round(Math.log2(zoom * factor)), MOST_ZOOM);
  look(next, centre.map((value, i) => fixed[i] + ((value - fixed[i]) * zoom) / next));
}

/**
 * One press moves a whole pixel when they are large.
 * 
 * @param {number} x
 * 
 * @param {number} y
 */
function move(x, y) {
  const { zoom, centre } = camera();
  const by = Math.ceil(32 / zoom);
  look(zoom, [centre[0] + x * by, centre[1] + y * by]);
}

function swap() {
  state.blinked = state.blinked === "a" ? "b" : "a";
}

/** @type {Record<string, () => void>} */
const actions = {
  j: () => step(1),
  k: () => step(-1),
  "+": () => zoomBy(2, camera().centre),
  "=": () => zoomBy(2, camera().centre),
  "-": () => zoomBy(0.5, camera().centre),
  0: () => look(0, state.centre),
  w: () => look(32, (state.pictures?.worst ?? [0, 0]).map((value) => value + 0.5)),
  arrowleft: () => move(-1, 0),
  arrowright: () => move(1, 0),
  arrowup: () => (document.activeElement === element("list") ? step(-1) : move(0, -1)),
  arrowdown: () => (document.activeElement === element("list") ? step(1) : move(0, 1)),
  "[": () => slider.stepDown(5),
  "]": () => slider.stepUp(5),
  "/": () => filter.focus(),
  b: () => {
    Object.assign(state, { mode: "blink", blinking: false });
    swap();
  },
};
for (const [key, mode] of Object.entries(MODES))
  actions[key] = () => Object.assign(state, { mode, blinking: true });

/** @param {string} key */
function act(key) {
  actions[key]();
  state.pointer = null;
  draw();
}

/**
 * The place in the picture that the mouse is over.
 * 
 * @param {MouseEvent} event
 */
function placeOf(event) {
  const { zoom, centre } = camera();
  const { width } = panes()[0];
  const x = ((event.offsetX * devicePixelRatio) % (width + GAP)) - width / 2;
  return [centre[0] + x / zoom, centre[1] + (event.offsetY * devicePixelRatio - view.height / 2) / zoom];
}

function listen() {
  document.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    if (event.target === filter && (key === "enter" || key === "escape")) element("list").focus();
    const taken = event.target === filter || (event.target === slider && key.startsWith("arrow"));
    const chord = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
    if (taken || chord || event.metaKey || !(key in actions)) return;
    event.preventDefault();
    act(key);
  };
  for (const button of document.querySelectorAll("button")) button.onclick = () => act(button.dataset.key ?? "0");
  view.onpointermove = (event) => {
    const { zoom, centre } = camera();
    const by = devicePixelRatio / zoom;
    if (event.buttons) look(zoom, [centre[0] - event.movementX * by, centre[1] - event.movementY * by]);
    state.pointer = placeOf(event);
    draw();
  };
  view.onwheel = (event) => {
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? 2 : 0.5, placeOf(event));
    draw();
  };
  slider.oninput = draw;
  filter.oninput = () => {
    rows.forEach((row, i) => (row.hidden = !failures[i].name.toLowerCase().includes(filter.value.toLowerCase())));
    const first = rows.findIndex((row) => !row.hidden);
    if (first >= 0 && rows[state.index].hidden) select(first);
  };
  new ResizeObserver(draw).observe(view);
  setInterval(() => {
    if (state.mode !== "blink" || !state.blinking) return;
    swap();
    draw();
  }, 500);
}

function start() {
  const { a, b, totals } = parsed("run");
  const bad = totals.different + totals.failed;
  const all = bad + totals.ok;
  document.title = element("verdict").textContent = bad ? `${bad} of ${all} failed` : `All ${all} passed`;
  element("totals").textContent =
    `A is ${a} and B is ${b}. ${totals.ok} ok, ${totals.different} different, ${totals.failed} unreadable, ` +
    `${totals.skipped} skipped${totals.updated ? `, ${totals.updated} since updated` : ""}.`;
  if (bad > failures.length) element("unlisted").textContent = `${bad - failures.length} milder ones are not listed.`;
  for (const part of document.querySelectorAll("nav, main")) part.toggleAttribute("hidden", !failures.length);
  if (!failures.length) return;
  element("list").append(...rows);
  listen();
  select(0);
}

start();
