// Corrects proposed masks. A mask is one byte for each pixel: its class.

import { find, input, part, percent, shortcuts, write } from "./dom.js";

const [CONFLICT, GONE] = [409, 410];
const TINTS = [[0, 0, 0, 0], [124, 196, 255, 90], [199, 146, 255, 90]];
/** @type {Record<string, Point>} */
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [easel, picture, canvas] = [part("easel"), find("picture", HTMLImageElement), find("mask", HTMLCanvasElement)];

/** @type {string[]} */
const names = await (await fetch("eyes")).json();
/** @type {Uint8Array<ArrayBuffer>[]} */
let earlier = [];
/** @type {Point} */
let brush = [0, 0];
let [number, mask, unsaved, work] = [0, new Uint8Array(), false, Promise.resolve()];
let stored = { classes: mask, version: "" }; // the file, as this page last saw it

/** Loads and saves take turns, so that no mask lands on another eye. @param {() => Promise<void>} job */
function queue(job) {
  work = work.then(job).catch((error) => write(part("failure"), error.message));
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error("gazepipe has stopped. Run it again.")));
  if (response.status === GONE) unsaved = false; // there is nothing left to save it to
  if (!response.ok && response.status !== CONFLICT) throw new Error(await response.text());
  write(part("failure"), "");
  return response;
}

async function fetchMask() {
  const response = await request(`eyes/${number}`);
  return { classes: new Uint8Array(await response.arrayBuffer()), version: response.headers.get("ETag") ?? "" };
}

/** Takes in what another tab or program has painted, wherever this page has not. Undo leaves it alone too. */
async function merge() {
  const before = stored.classes;
  stored = await fetchMask();
  for (const each of [mask, ...earlier]) {
    stored.classes.forEach((kind, index) => each[index] === before[index] && (each[index] = kind));
  }
  draw();
}

async function save() {
  while (unsaved) {
    const sent = mask.slice();
    const response = await request(`eyes/${number}`, { method: "PUT", body: sent, headers: { "If-Match": stored.version } });
    if (response.status === CONFLICT) {
      await merge();
    } else {
      stored = { classes: sent, version: response.headers.get("ETag") ?? "" };
      unsaved = sent.some((kind, index) => kind !== mask[index]);
      write(part("saved"), unsaved ? "" : "Saved");
    }
  }
}

/** @param {number} step */
function turn(step) {
  queue(async () => {
    easel.inert = true;
    try {
      await save();
      number = (number + step + names.length) % names.length;
      [mask, earlier, picture.hidden] = [new Uint8Array(), [], true];
      write(part("eye-name"), names[number]);
      write(part("place"), `${number + 1} of ${names.length}`);
      stored = await fetchMask();
      picture.src = `eyes/${number}/picture`;
      await picture.decode();
      [mask, picture.hidden] = [stored.classes.slice(), false];
      Object.assign(canvas, { width: picture.naturalWidth, height: picture.naturalHeight });
      brush = [canvas.width / 2, canvas.height / 2];
    } finally {
      easel.inert = false;
      easel.focus({ preventScroll: true });
      draw();
    }
  });
}

function draw() {
  const image = new ImageData(canvas.width, canvas.height);
  if (input("show").checked) mask.forEach((kind, index) => image.data.set(TINTS[kind], 4 * index));
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  const [left, top, width] = [brush[0] / canvas.width, brush[1] / canvas.height, (2 * input("radius").valueAsNumber) / canvas.width];
  Object.assign(part("brush").style, { left: percent(left), top: percent(top), width: percent(width) });
}

/**
 * @param {Point} to
 * @param {boolean} painting
 */
function move(to, painting) {
  const [radius, kind] = [input("radius").valueAsNumber, TINTS.findIndex((_, n) => input(`class-${n}`).checked)];
  const [dx, dy] = [to[0] - brush[0], to[1] - brush[1]];
  for (let index = 0; painting && index < mask.length; index++) {
    const [x, y] = [(index % canvas.width) + 0.5 - brush[0], Math.floor(index / canvas.width) + 0.5 - brush[1]];
    const along = Math.min(1, Math.max(0, (x * dx + y * dy) / (dx * dx + dy * dy || 1)));
    if (Math.hypot(x - along * dx, y - along * dy) <= radius) mask[index] = kind;
  }
  if (painting) touch();
  brush = to;
  draw();
}

function touch() {
  unsaved = mask.length > 0;
  write(part("saved"), "");
}

/** @param {PointerEvent} event @returns {Point} */
function pointed({ clientX, clientY }) {
  const { left, top, width, height } = easel.getBoundingClientRect();
  return [((clientX - left) / width) * canvas.width, ((clientY - top) / height) * canvas.height];
}

easel.onpointerdown = (event) => {
  easel.setPointerCapture(event.pointerId);
  earlier.push(mask.slice());
  move((brush = pointed(event)), true);
};
easel.onpointermove = (event) => move(pointed(event), easel.hasPointerCapture(event.pointerId));
easel.onkeydown = (event) => {
  if (!(event.key === " " || event.key in STEPS)) return;
  event.preventDefault();
  const [[dx, dy], painting] = [STEPS[event.key] ?? [0, 0], event.key === " " || event.shiftKey];
  if (painting && !event.repeat) earlier.push(mask.slice());
  move([Math.min(canvas.width, Math.max(0, brush[0] + dx)), Math.min(canvas.height, Math.max(0, brush[1] + dy))], painting);
};
easel.onlostpointercapture = easel.onkeyup = () => queue(save);
part("undo").onclick = () => {
  if (!earlier.length) return;
  mask = earlier.pop() ?? mask;
  touch();
  draw();
  queue(save);
};
part("previous").onclick = () => turn(-1);
part("next").onclick = () => turn(1);
addEventListener("input", draw);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

const keys = { 1: "class-0", 2: "class-1", 3: "class-2", p: "previous", n: "next", z: "undo", m: "show" };
shortcuts({
  ...Object.fromEntries(Object.entries(keys).map(([key, id]) => [key, () => part(id).click()])),
  "[": () => (input("radius").stepDown(), draw()),
  "]": () => (input("radius").stepUp(), draw()),
}, { repeating: "pnz[]" });
turn(0);
