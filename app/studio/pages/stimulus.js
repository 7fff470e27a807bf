// The grey screen on which a person calibrates. The server decides what comes next; this draws it, and says where.

import { Countdown } from "./countdown.js";
import { part, percent, shortcuts, write } from "./dom.js";
import { showResult } from "./result.js";
import { area, fillScreen, leaveFullScreen } from "./screen.js";
import { say } from "./voice.js";

const [room, dot, outline] = [part("stimulus"), part("dot"), part("outline")];
const place = (/** @type {Point} */ [x, y]) => ({ left: percent(x), top: percent(y) });
const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));

export class StimulusPage {
  #number = 0;
  #countdown = new Countdown(8);

  /** @param {Send} send */
  constructor(send) {
    this.send = send;
    for (const choice of ["keep", "redo", "discard"]) {
      part(choice).onclick = () => send({ do: "reply", number: this.#number, choice });
    }
    const cancel = () => send({ do: "cancel" });
    const looking = () => this.open && part("result").hidden === true;
    part("cancel").onclick = cancel;
    shortcuts({ escape: cancel, f: fillScreen }, { active: looking });
    // Escape only leaves full screen, and the page never hears the key.
    document.addEventListener("fullscreenchange", () => looking() && !document.fullscreenElement && cancel());
  }

  get open() {
    return !room.hidden;
  }

  /** @param {View} view */
  show(view) {
    const { prompt } = view;
    if (this.open !== view.busy) {
      room.hidden = !view.busy;
      part("shell").hidden = view.busy;
      dot.hidden = outline.hidden = part("result").hidden = true;
      write(part("caption"), "");
      part("done").style.width = "0";
      if (!view.busy) leaveFullScreen();
    }
    if (prompt && view.prompt_number !== this.#number) this.#draw(prompt, (this.#number = view.prompt_number));
    room.style.setProperty("--progress", String(prompt?.progress ?? 0));
    const stranger = view.status === "other_person" ? `This is not ${view.profile}. Cancel, and choose your own profile.` : "";
    const lost = view.trouble || stranger || (view.status === "no_face" ? "No face is in the picture." : "");
    write(part("lost"), prompt?.result ? "" : lost);
    this.#countdown.run(prompt?.result ? part(prompt.result.default) : null);
  }

  /**
   * @param {StimulusPrompt} prompt
   * @param {number} number
   */
  async #draw(prompt, number) {
    const spoken = prompt.speech !== "";
    write(part("caption"), prompt.caption);
    part("done").style.width = percent(prompt.done);
    part("result").hidden = !prompt.result;
    dot.hidden = !(prompt.point || prompt.path);
    outline.hidden = !(spoken && prompt.point);
    (spoken ? outline : room).append(dot);
    // Words beside the dot can be read without looking away.
    const [x, y] = (!spoken && prompt.point) || [0.5, 0.5];
    Object.assign(part("caption").style, { top: `calc(${percent(y)} + ${y > 0.7 ? -90 : 50}px)`, textAlign: x < 0.2 ? "left" : x > 0.8 ? "right" : "" });
    for (const animation of dot.getAnimations()) animation.cancel();
    if (prompt.point) {
      Object.assign(dot.style, place(prompt.point));
      dot.animate({ scale: [1.8, 1] }, { duration: 250, easing: "ease-out" });
    }
    if (prompt.path) dot.animate(prompt.path.map(place), { duration: 1000 * prompt.path_s, fill: "forwards" });
    if (prompt.result) {
      showResult(prompt.result);
      part(prompt.result.default).focus();
      this.#countdown.allow();
    }
    await (spoken ? say(prompt.speech) : painted());
    if (!prompt.result) this.send({ do: "reply", number, ...(spoken ? {} : { area: area() }) });
  }
}
