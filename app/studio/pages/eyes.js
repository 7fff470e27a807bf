// Each eye, with what the operators found in it.

import { html, part, svg } from "./dom.js";

const DIRECTIONS = ["cone", "axis"];

/** @param {Eye} eye */
function shapes(eye) {
  return Object.entries(eye.shapes).flatMap(([name, lines]) =>
    lines.flatMap((line) => {
      const attributes = { class: name, points: line.join(" ") };
      if (!DIRECTIONS.includes(name)) return svg("polygon", attributes);
      return [svg("polyline", attributes), svg("circle", { class: name, cx: line[1][0], cy: line[1][1], r: 1 })];
    }),
  );
}

/**
 * @param {Record<string, Eye[]>} bySource
 * @param {Gaze | null} gaze
 */
export function showEyes(bySource, gaze) {
  const [holder, sources] = [part("eyes"), Object.entries(bySource)];
  if (holder.children.length !== 2 * sources.length) {
    const figures = sources.flatMap(([source]) =>
      ["Left", "Right"].map((side) => {
        const caption = html("figcaption", {}, sources.length > 1 ? `${side} eye, ${source} camera` : side);
        return html("figure", { className: side.toLowerCase() }, html("img", { alt: "" }), svg("svg", {}), caption);
      }),
    );
    holder.replaceChildren(...figures);
  }
  [...holder.children].forEach((figure, index) => {
    /** @type {Eye | undefined} */
    const eye = sources[index >> 1][1][index % 2];
    const [picture, drawing] = figure.children;
    figure.classList.toggle("shut", !eye?.open);
    figure.classList.toggle("unused", !!(eye?.open && gaze?.eye_points.some(Boolean) && !gaze.eye_points[index % 2]));
    drawing.replaceChildren(...(eye ? shapes(eye) : []));
    if (!eye) return;
    picture.setAttribute("src", eye.picture);
    drawing.setAttribute("viewBox", `-0.5 -0.5 ${eye.size_px.join(" ")}`);
    for (const name of Object.keys(eye.shapes)) part(`key-${name}`).hidden = false;
  });
}

export function forgetEyes() {
  part("eyes").replaceChildren();
  for (const key of part("eye-keys").querySelectorAll("li")) key.hidden = true;
}
