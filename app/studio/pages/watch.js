// The page that shows live gaze.

import { find, input, part, percent, shortcuts, svg, write } from "./dom.js";
import { forgetEyes, showEyes } from "./eyes.js";
import { showGraph } from "./graph.js";
import { Heat } from "./heat.js";
import { listRecordings } from "./lists.js";
import { fillScreen, inWindow, leaveFullScreen, sizePx } from "./screen.js";

const TRAIL_POINTS = 45;
/** @type {Record<string, string>} */
const STATUSES = {
  ok: "Tracking",
  no_face: "No face",
  blink: "Blink",
  no_iris: "No iris",
  too_dark: "Too dark",
  unlit: "Unlit frame",
  other_person: "Someone else",
  iris_too_small: "Iris too small",
  looking_away: "Looking away",
  no_camera: "No camera",
  no_frame: "No frame",
};

export class WatchPage {
  /** @type {Point[]} */
  #trail = [];
  #heat = new Heat(find("heat", HTMLCanvasElement));
  #watched = "";
  #stranger = false;

  /**
   * @param {Send} send
   * @param {import("./setup.js").SetupPage} setup
   * @param {() => void} correctDrift
   */
  constructor(send, setup, correctDrift) {
    /** @type {Surface | undefined} */
    this.surface = undefined;
    part("record").onclick = () => send({ do: "record", ...(part("recording").hidden ? setup.plannedSurface : { surface: null }) });
    part("recalibrate").onclick = () => setup.offerCalibration(this.#stranger);
    part("recording").onclick = () => send({ do: "record", surface: null });
    part("drift").onclick = () => {
      if (this.surface?.name !== "surface") fillScreen();
      correctDrift();
    };
    part("clear").onclick = () => this.#heat.clear();
    part("fill").onclick = () => (document.fullscreenElement ? leaveFullScreen() : fillScreen());
    const press = (/** @type {string} */ id) => () => part(id).click();
    const keys = { r: "record", d: "drift", f: "fill", c: "clear", t: "show-trail", h: "show-heat", g: "show-cursor" };
    const actions = Object.fromEntries(Object.entries(keys).map(([key, id]) => [key, press(id)]));
    shortcuts(actions, { active: () => !(part("watch").hidden || part("shell").hidden) });
  }

  /**
   * @param {Setup} setup
   * @param {string | null} profile
   */
  configure(setup, profile) {
    if (this.#watched !== (this.#watched = JSON.stringify([setup.graph, setup.picks, profile]))) this.#forget();
    this.surface = undefined;
    write(part("command"), setup.command);
    part("clicks").hidden = !setup.listening;
    listRecordings(setup);
    find("drift", HTMLButtonElement).disabled = !profile;
  }

  /** @param {View} view */
  show(view) {
    const { gaze } = view;
    write(part("status"), view.trouble || view.failure ? "Stopped" : (STATUSES[view.status] ?? view.status));
    part("status").classList.toggle("good", gaze !== null);
    write(part("record-label"), view.recording_s === null ? "Record" : "Stop");
    if (gaze && view.profile) this.surface = gaze.surface;
    const onScreen = this.surface?.name !== "surface";
    const elsewhere = onScreen && this.surface?.size_px.some((side, axis) => Math.abs(side - sizePx()[axis]) > 4);
    const rough = view.profile ? "" : "There is no profile yet, so points are rough.";
    const moved = elsewhere ? `The profile is for another screen, of ${this.surface?.size_px.join(" × ")} pixels.` : "";
    // It outlasts a blink. A camera's new view can make anyone look strange for a frame, before the graph fails on it.
    this.#stranger = !view.failure && (view.status === "other_person" || (this.#stranger && !gaze));
    const stranger = this.#stranger ? `This is not ${view.profile}. Choose your own profile in the set-up, or make one.` : "";
    const misfit = view.failure || rough || stranger || view.wrong_screen || moved;
    write(part("watch-note"), view.trouble || misfit);
    part("recalibrate").hidden = view.trouble !== "" || !misfit;
    part("point").hidden = !gaze;
    part("cursor").hidden = !(gaze && view.profile && onScreen && !elsewhere && !view.wrong_screen && input("show-cursor").checked);
    if (gaze) this.#showGaze(gaze);
    part("heat").hidden = !input("show-heat").checked;
    write(part("clicks"), `${view.profile ? "Learning from your clicks." : "Clicks are learned from once there is a profile."} ${view.clicks}`);
    if (view.eyes) showEyes(view.eyes, gaze);
    if (view.graph === undefined) return;
    // What changes slowly comes with the graph.
    this.#heat.draw();
    write(part("distance"), gaze ? (Math.abs(gaze.head_mm[2]) / 10).toFixed(0) : "–");
    write(part("doubt"), gaze ? `±${gaze.error_mm.toFixed(0)}` : "–");
    write(part("fps"), view.graph?.fps.toFixed(0) ?? "–");
    write(part("latency"), view.graph?.latency_ms.toFixed(1) ?? "–");
    showGraph(view.graph);
  }

  /** What is drawn came from another graph, camera or person. */
  #forget() {
    [this.#trail, this.#stranger] = [[], false];
    find("trail", SVGSVGElement).replaceChildren();
    this.#heat.clear();
    forgetEyes();
    showGraph(null);
    for (const id of ["distance", "doubt", "fps", "latency"]) write(part(id), "–");
  }

  /** @param {Gaze} gaze */
  #showGaze({ point, error_mm, surface }) {
    const [widthMm, heightMm] = surface.size_mm;
    part("surface").style.setProperty("--aspect", String(widthMm / heightMm));
    Object.assign(part("point").style, { left: percent(point[0]), top: percent(point[1]), width: percent((2 * error_mm) / widthMm) });
    const [x, y] = inWindow(point);
    Object.assign(part("cursor").style, { left: percent(x), top: percent(y) });
    this.#heat.add(point);
    this.#trail = input("show-trail").checked ? [...this.#trail.slice(1 - TRAIL_POINTS), point] : [];
    const steps = this.#trail.slice(1).map(([x2, y2], index) => {
      const [x1, y1] = this.#trail[index];
      return svg("line", { x1: percent(x1), y1: percent(y1), x2: percent(x2), y2: percent(y2), "stroke-opacity": (index + 2) / this.#trail.length });
    });
    find("trail", SVGSVGElement).replaceChildren(...steps);
  }
}
