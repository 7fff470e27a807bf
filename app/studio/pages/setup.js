// The set-up page.

import { matchCard } from "./card.js";
import { Countdown } from "./countdown.js";
import { find, html, input, part, write } from "./dom.js";
import { listProfiles } from "./lists.js";
import { listCameras, showCameras } from "./previews.js";
import { fillScreen, sizePx, thisScreen } from "./screen.js";

const MM_PER_INCH = 25.4;
const DEFAULT_PATTERN = "13";
const form = find("plan", HTMLFormElement);
const [diagonal, name, graph] = [input("diagonal"), input("name"), find("graph", HTMLSelectElement)];
const field = (/** @type {string} */ key) => String(new FormData(form).get(key));

/** @param {string} value */
function patternButton(value) {
  const radio = html("input", { type: "radio", name: "pattern", value, checked: value === DEFAULT_PATTERN });
  return html("label", {}, radio, value[0].toUpperCase() + value.slice(1));
}

export class SetupPage {
  /** @type {Setup | null} */
  #setup = null;
  /** @type {string | null} */
  #profile = null;
  #chosen = ""; // on this page. A profile that is loaded unasked may be someone else's.
  #screen = "";
  #countdown = new Countdown(15);
  knowsScreen = false;

  /** @param {Send} send */
  constructor(send) {
    this.send = send;
    form.oninput = () => this.#describe();
    diagonal.oninput = () => (this.knowsScreen = true);
    form.onsubmit = (event) => {
      event.preventDefault();
      this.calibrate();
    };
    graph.onchange = () => send({ do: "choose", graph: graph.value });
    part("add-phone").onclick = () => send({ do: "add_phone" });
    part("match").onclick = () =>
      matchCard(diagonal.valueAsNumber * MM_PER_INCH || 500, (mm) => {
        this.knowsScreen = true;
        this.#setDiagonal(mm);
      });
  }

  /** @returns {{surface: Surface, guessed: boolean}} */
  get plannedSurface() {
    if (field("surface") === "screen") return { surface: thisScreen(diagonal.valueAsNumber * MM_PER_INCH), guessed: !this.knowsScreen };
    /** @type {Point} */
    const size = [input("width").valueAsNumber, input("height").valueAsNumber];
    return { surface: { size_mm: size, size_px: size, name: "surface", beside_camera: input("beside").checked }, guessed: false };
  }

  /** The screen that the page is on, unless its size is only a guess. */
  get knownScreen() {
    if (this.#setup) this.#followScreen();
    const inches = diagonal.valueAsNumber;
    return this.knowsScreen && inches >= +diagonal.min && inches <= +diagonal.max ? thisScreen(inches * MM_PER_INCH) : null;
  }

  get #replaces() {
    return !this.#setup?.fixed_name && this.#isSaved(name.value.trim());
  }

  /** Leads here from the watch page. @param {boolean} newcomer someone other than the profile's person */
  offerCalibration(newcomer) {
    this.#suggestName(newcomer ? null : this.#profile);
    location.hash = "setup";
  }

  calibrate() {
    if (field("surface") === "screen") fillScreen();
    const plan = { name: name.value.trim(), replace: this.#replaces, pattern: field("pattern") };
    this.send({ do: "calibrate", ...plan, ...this.plannedSurface });
  }

  /**
   * @param {Setup} setup
   * @param {string | null} profile
   */
  configure(setup, profile) {
    const [first, before] = [!this.#setup, this.#profile];
    [this.#setup, this.#profile] = [setup, profile];
    if (first) {
      name.readOnly = setup.fixed_name !== null;
      graph.replaceChildren(...Object.keys(setup.graphs).map((each) => new Option(each)));
      part("patterns").replaceChildren(...setup.patterns.map(patternButton));
      this.#suggestName(setup.named_profile ? profile : null);
    } else if (profile !== before && (name.value.trim() === before || (profile && profile === this.#chosen))) {
      this.#suggestName(profile);
    }
    graph.value = setup.graph;
    write(part("graph-note"), setup.graphs[setup.graph]);
    listCameras(setup, this.send);
    listProfiles(setup.fixed_name === null ? setup.profiles : [], profile, this.send, (each) => this.#load(each));
    if (setup.phone) {
      find("phone-code", HTMLImageElement).src = setup.phone.code;
      write(part("phone-link"), setup.phone.link);
      write(part("phone-fingerprint"), setup.phone.fingerprint);
    }
    this.#followScreen();
    this.#describe();
  }

  /** @param {View} view */
  show(view) {
    const { cameras, previews } = view;
    if (!this.#setup || !cameras || !previews) return;
    showCameras(cameras, previews);
    this.#followScreen();
    const used = Object.values(this.#setup.picks).flatMap((key) => cameras[key] ?? []);
    const missed = Object.keys(this.#setup.faces).some((key) => used.includes(cameras[key]) && !cameras[key].trouble && !cameras[key].face);
    const elsewhere = missed ? "No face is where you clicked. Click on one, or take any face." : "";
    const advice = view.trouble || view.failure || elsewhere || used.flatMap((camera) => camera.trouble || camera.hints)[0];
    const ready = !advice && used.length > 0 && used.every((camera) => camera.face || view.status === "ok");
    write(part("hint"), advice || (ready ? "Your face is well placed and well lit." : "Looking for your face…"));
    part("hint").className = ready ? "hint good" : "hint";
    part("phone").hidden = !(this.#setup.phone && this.#usesPhone && cameras.phone?.trouble);
    find("start", HTMLButtonElement).disabled = view.trouble !== "";
    const seen = !view.trouble && used.some((camera) => camera.face);
    this.#countdown.run(seen && !view.profile && !this.#replaces ? part("start") : null);
  }

  hide() {
    this.#countdown.run(null);
  }

  /** Whether the picked phone's code is still to come. */
  get awaitsPhone() {
    return this.#usesPhone && !this.#setup?.phone;
  }

  get #usesPhone() {
    return Object.values(this.#setup?.picks ?? {}).includes("phone");
  }

  /** @param {string | null} wanted */
  #isSaved(wanted) {
    return !!this.#setup?.profiles.some((each) => each.name === wanted && each.saved_unix !== null);
  }

  /** Without a saved profile to replace, it takes a name that nobody has had. @param {string | null} profile */
  #suggestName(profile) {
    let free = "me";
    for (let n = 2; this.#setup?.profiles.some((each) => each.name.toLowerCase() === free); n++) free = `me-${n}`;
    name.value = this.#setup?.fixed_name ?? (profile && this.#isSaved(profile) ? profile : free);
    this.#describe();
  }

  /** @param {string} profile */
  #load(profile) {
    this.send({ do: "use_profile", name: profile });
    this.#chosen = profile;
    if (profile === this.#profile) this.#suggestName(profile);
    location.hash = "watch";
  }

  /** The window may be dragged to another monitor at any time. */
  #followScreen() {
    if (this.#screen === (this.#screen = sizePx().join("x"))) return;
    const knownMm = this.#setup?.diagonal_mm ?? this.#setup?.diagonals_mm[this.#screen];
    this.knowsScreen = knownMm !== undefined;
    this.#setDiagonal(knownMm ?? MM_PER_INCH * (screen.width >= 1920 ? 24 : 14));
  }

  /** @param {number} mm */
  #setDiagonal(mm) {
    diagonal.value = (mm / MM_PER_INCH).toFixed(1);
    this.#describe();
  }

  #describe() {
    const onScreen = field("surface") === "screen";
    for (const [id, shown] of Object.entries({ screen: onScreen, pattern: onScreen, elsewhere: !onScreen })) {
      part(id).hidden = !shown;
    }
    diagonal.disabled = !onScreen;
    input("width").disabled = input("height").disabled = onScreen;
    const { size_mm, size_px } = thisScreen(diagonal.valueAsNumber * MM_PER_INCH || 0);
    write(part("screen-note"), `${size_mm.map(Math.round).join(" × ")} mm, ${size_px.join(" × ")} pixels${this.knowsScreen ? "" : " (a guess)"}`);
    write(part("start"), this.#replaces ? `Calibrate, replacing ${name.value.trim()}` : "Calibrate");
  }
}
