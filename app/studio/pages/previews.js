// A tile for each camera, with its picture and what to change about it.

import { html, part, percent, write } from "./dom.js";

/** @type {Map<string, Tile>} */
const tiles = new Map();

class Tile {
  picture = html("img", { alt: "" });
  face = html("i", { className: "face" });
  chosen = html("i", { className: "chosen" });
  frame = html("span", { className: "frame" }, this.picture, this.face, this.chosen);
  trouble = html("span", { className: "trouble" });
  size = html("small", {});
  radio = html("input", { type: "radio", name: "camera" });
  place = html("select", {}); // in its stead, for a graph with several sources

  /**
   * @param {string} label
   * @param {string[]} sources
   * @param {(source: string) => void} pick
   * @param {(point: Point) => void} chooseFace
   */
  constructor(label, sources, pick, chooseFace) {
    this.frame.onclick = (event) => {
      if (!this.element.classList.contains("picked") || event.detail > 1) return; // that click picks the camera
      event.preventDefault();
      const { right, top, width, height } = this.frame.getBoundingClientRect();
      const within = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
      chooseFace([within((right - event.clientX) / width), within((event.clientY - top) / height)]); // it is shown mirrored
    };
    this.place.append(new Option("Not used", ""), ...sources.map((name) => new Option(name)));
    this.place.addEventListener("change", () => pick(this.place.value));
    this.radio.addEventListener("change", () => pick(sources[0]));
    const caption = html("span", { className: "caption" }, html("b", {}, label), this.size);
    if (sources.length > 1) caption.prepend(this.place);
    else caption.prepend(this.radio);
    const stage = html("span", { className: "stage" }, this.frame, this.trouble);
    this.element = html("label", { className: "tile" }, stage, caption);
  }
}

let layout = "";

/**
 * @param {Setup} setup
 * @param {Send} send
 */
export function listCameras(setup, send) {
  if (layout !== (layout = JSON.stringify([setup.offers, setup.sources]))) {
    tiles.clear();
    for (const [camera, label] of setup.offers) {
      const pick = (/** @type {string} */ source) => send({ do: "pick", camera, source: source || null });
      tiles.set(camera, new Tile(label, setup.sources, pick, (point) => send({ do: "choose_face", camera, point })));
    }
    part("tiles").replaceChildren(...[...tiles.values()].map((tile) => tile.element));
  }
  for (const [key, { radio, place, element, chosen }] of tiles) {
    const source = setup.sources.find((name) => setup.picks[name] === key) ?? "";
    element.classList.toggle("picked", source !== "");
    radio.checked = source !== "";
    place.value = source;
    chosen.hidden = !setup.faces[key];
    if (setup.faces[key]) Object.assign(chosen.style, { left: percent(setup.faces[key][0]), top: percent(setup.faces[key][1]) });
  }
  part("any-face").hidden = !Object.keys(setup.faces).length;
  part("any-face").onclick = () => Object.keys(setup.faces).forEach((camera) => send({ do: "choose_face", camera, point: null }));
}

/**
 * @param {Record<string, Camera>} cameras
 * @param {Record<string, string>} pictures
 */
export function showCameras(cameras, pictures) {
  for (const [key, tile] of tiles) {
    const camera = cameras[key];
    write(tile.trouble, camera ? camera.trouble : "Not in use.");
    write(tile.size, camera?.size_px?.join(" × ") ?? "");
    tile.frame.hidden = !pictures[key];
    tile.face.hidden = !camera?.face;
    if (pictures[key]) tile.picture.src = pictures[key];
    if (camera?.size_px) tile.frame.style.setProperty("--aspect", String(camera.size_px[0] / camera.size_px[1]));
    if (camera?.face) {
      const [left, top, right, bottom] = camera.face;
      tile.face.style.inset = [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
      tile.face.classList.toggle("bad", camera.hints.length > 0);
    }
  }
}
