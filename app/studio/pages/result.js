// The map of a calibration's errors.

import { find, part, svg, write } from "./dom.js";

const WIDTH = 1000;

/** @param {Result} result */
export function showResult(result) {
  const [widthMm, heightMm] = result.size_mm;
  const height = (WIDTH * heightMm) / widthMm;
  const place = (/** @type {Point} */ [x, y]) => [x * WIDTH, y * height];
  const fitted = result.fitted.map((miss) => {
    const [x, y] = place(miss.target);
    const text = miss.error_mm === null ? "not seen" : miss.error_mm.toFixed(0);
    return svg("g", { class: result.worst.some((target) => `${target}` === `${miss.target}`) ? "fitted worst" : "fitted" }, svg("circle", { cx: x, cy: y, r: 5 }), svg("text", { x, y: y + 24 }, text));
  });
  const checked = result.checked.map((miss) => {
    const [[x, y], [gazeX, gazeY]] = [place(miss.target), place(miss.gaze ?? miss.target)];
    const radius = ((miss.error_mm ?? 0) * WIDTH) / widthMm;
    const text = `${miss.error_mm?.toFixed(0)} mm · ${miss.error_deg?.toFixed(1)}°`;
    return svg(
      "g",
      { class: "checked" },
      svg("circle", { class: "spread", cx: x, cy: y, r: radius }),
      svg("line", { x1: x, y1: y, x2: gazeX, y2: gazeY }),
      svg("circle", { class: "truth", cx: x, cy: y, r: 5 }),
      svg("circle", { class: "seen", cx: gazeX, cy: gazeY, r: 6 }),
      svg("text", { x, y: y - Math.min(radius, 50) - 12 }, text),
    );
  });
  const map = find("map", SVGSVGElement);
  map.setAttribute("viewBox", `-40 -30 ${WIDTH + 80} ${height + 70}`);
  map.replaceChildren(svg("rect", { width: WIDTH, height, rx: 10 }), ...fitted, ...checked);
  part("result").classList.toggle("poor", result.grade === "poor");
  write(part("verdict"), result.grade === "poor" ? "That went badly" : "Calibrated");
  write(part("error-mm"), result.mean_mm.toFixed(1));
  write(part("error-deg"), `${result.mean_deg.toFixed(1)}°`);
  write(part("advice"), result.advice.join(" "));
  write(part("verdict-note"), `Mean error on ${result.checked.length} fresh points. That is ${result.grade} for a webcam.`);
  const worst = result.worst.length;
  write(part("redo"), worst < result.fitted.length ? `Redo the worst ${worst}` : "Redo");
  for (const choice of ["keep", "redo", "discard"]) part(choice).classList.toggle("primary", choice === result.default);
}
