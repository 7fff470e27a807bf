// The running graph, with each operator's time and losses.

import { find, svg } from "./dom.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [108, 62, 26, 14];

/** @param {Graph | null} graph */
export function showGraph(graph) {
  const drawing = find("flow", SVGSVGElement);
  if (!graph) return drawing.replaceChildren();
  const { nodes } = graph;
  const rows = (/** @type {GraphNode} */ node) => nodes.filter((other) => other.depth === node.depth);
  const tallest = Math.max(...nodes.map((node) => rows(node).length));
  const corners = new Map(
    nodes.map((node) => {
      const row = rows(node).indexOf(node) + (tallest - rows(node).length) / 2;
      return [node.name, { x: node.depth * (WIDTH + GAP_X), y: GAP_Y * 1.5 + row * (HEIGHT + GAP_Y), depth: node.depth }];
    }),
  );
  const corner = (/** @type {string} */ name) => corners.get(name) ?? { x: 0, y: 0, depth: 0 };
  const slowestMs = Math.max(...nodes.map((node) => node.p50_ms ?? 0));

  const edges = nodes.flatMap((node) =>
    node.inputs.map((source) => {
      const [from, to] = [corner(source), corner(node.name)];
      const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
      const bend = `C${x1 + GAP_X / 2} ${y1} ${x2 - GAP_X / 2} ${y2} ${x2} ${y2}`;
      // An edge that skips a column goes over it.
      const over = Math.min(from.y, to.y) - GAP_Y / 2;
      const hop = `C${x1 + 14} ${y1} ${x1 + 6} ${over} ${x1 + GAP_X} ${over}H${x2 - GAP_X}C${x2 - 6} ${over} ${x2 - 14} ${y2} ${x2} ${y2}`;
      return svg("path", { d: `M${x1} ${y1}${to.depth - from.depth > 1 ? hop : bend}` });
    }),
  );
  const boxes = nodes.map((node) => {
    const { x, y } = corner(node.name);
    const figure = node.p50_ms === null ? `${node.dropped} dropped` : `${node.p50_ms.toFixed(2)} ms`;
    const skipped = node.skipped > 0.005 ? ` · −${Math.round(100 * node.skipped)}%` : "";
    const fitted = node.name.length > 12 ? { textLength: WIDTH - 20, lengthAdjust: "spacingAndGlyphs" } : null;
    return svg(
      "g",
      { transform: `translate(${x} ${y})` },
      svg("rect", { width: WIDTH, height: HEIGHT, rx: 9 }),
      svg("text", { class: "name", x: 10, y: 21, ...fitted }, node.name),
      svg("text", { x: 10, y: 39 }, figure, svg("tspan", {}, skipped)),
      svg("rect", { class: "share", x: 10, y: 48, height: 4, rx: 2, width: ((WIDTH - 20) * (node.p50_ms ?? 0)) / (slowestMs || 1) }),
    );
  });
  const width = Math.max(...nodes.map((node) => corner(node.name).x)) + WIDTH + 2;
  drawing.setAttribute("viewBox", `-1 0 ${width} ${tallest * (HEIGHT + GAP_Y) + GAP_Y}`);
  drawing.style.minWidth = `${0.75 * width}px`;
  drawing.replaceChildren(...edges, ...boxes);
}
