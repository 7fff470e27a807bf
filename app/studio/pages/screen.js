// Where the page lies on its screen. Gaze is in fractions of the screen, whatever the window, scale or zoom.

const ZOOMS = [0.25, 1 / 3, 0.5, 2 / 3, 0.75, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5];
const WIDEST_BORDERS = 32;

/** The screen's pixels to one of the page's. Chromium's window sizes ignore zoom, and may hold a border or a side bar. */
function zoom() {
  const outer = document.fullscreenElement ? screen.width : outerWidth;
  const fits = (/** @type {number} */ each) => each * (innerWidth - 1) <= outer && outer <= each * innerWidth + WIDEST_BORDERS;
  return fits(1) ? 1 : (ZOOMS.findLast(fits) ?? 1);
}

/** Where the page starts in its window. Only a pointer tells that exactly. @type {Point | null} */
let inset = null;
addEventListener("resize", () => (inset = null));
addEventListener("pointermove", (event) => {
  inset = [event.screenX - screenX - event.clientX * zoom(), event.screenY - screenY - event.clientY * zoom()];
});

/**
 * A screen's edge on the desktop, from the edge of what its task bars leave.
 * @param {number} free
 * @param {number} taken
 */
const edge = (free, taken) => (free >= 0 && free <= taken ? 0 : free);

/** @returns {[left: number, top: number, width: number, height: number]} */
export function area() {
  const [width, height] = [innerWidth * zoom(), innerHeight * zoom()];
  // Full screen may still leave a strip, as beside a camera's notch.
  if (Math.hypot(screen.width - width, screen.height - height) < 3) return [0, 0, 1, 1];
  const border = Math.min(Math.max(0, outerWidth - width), WIDEST_BORDERS) / 2;
  const [x, y] = inset ?? [border, Math.max(0, outerHeight - height - border)];
  const left = screenX + x - (screen.left ?? edge(screen.availLeft ?? 0, screen.width - screen.availWidth));
  const top = screenY + y - (screen.top ?? edge(screen.availTop ?? 0, screen.height - screen.availHeight));
  return [left / screen.width, top / screen.height, width / screen.width, height / screen.height];
}

/**
 * @param {Point} point in fractions of the screen
 * @returns {Point} in fractions of the page's window
 */
export function inWindow([x, y]) {
  const [left, top, width, height] = area();
  return [(x - left) / width, (y - top) / height];
}

/** @returns {Point} in the display's own pixels */
export function sizePx() {
  const scale = devicePixelRatio / zoom();
  return [Math.round(screen.width * scale), Math.round(screen.height * scale)];
}

/** In the page's pixels. */
export const diagonalOnPage = () => Math.hypot(screen.width, screen.height) / zoom();

/**
 * @param {number} diagonalMm
 * @returns {Surface}
 */
export function thisScreen(diagonalMm) {
  const [width, height] = sizePx();
  const mm = (/** @type {number} */ px) => Math.round((10 * px * diagonalMm) / Math.hypot(width, height)) / 10;
  return { size_mm: [mm(width), mm(height)], size_px: [width, height] };
}

/** A browser allows it only just after a click or a key, so everything works in a window too. */
export const fillScreen = () => document.documentElement.requestFullscreen?.().catch(() => {});
export const leaveFullScreen = () => document.fullscreenElement && document.exitFullscreen();
