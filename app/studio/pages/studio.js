// Asks the server for a view, draws it, and only then asks again.

import { openSocket, part, write } from "./dom.js";
import { StimulusPage } from "./stimulus.js";
import { leaveFullScreen } from "./screen.js";
import { SetupPage } from "./setup.js";
import { WatchPage } from "./watch.js";

const NOTICE_MS = 8000;
/** @type {Partial<Record<Part, number>>} */
const PERIODS_MS = { cameras: 60, previews: 60, eyes: 90, graph: 400 };
/** @type {Partial<Record<Part, number>>} */
const askedMs = {};

const socket = openSocket();
/** @type {Send} */
const send = (order) => socket.send(JSON.stringify(order));
const setup = new SetupPage(send);
const stimulus = new StimulusPage(send);
const correctDrift = () => send({ do: "drift", screen: setup.knownScreen });
const watch = new WatchPage(send, setup, correctDrift);
const onWatch = () => location.hash === "#watch";
let [revision, stale, started, previewing, noticed, noticeTimer] = [-1, true, false, false, -1, 0];

function ask() {
  if (previewing !== (previewing = started && !stimulus.open && !onWatch())) send({ do: "preview", wanted: previewing });
  /** @type {Part[]} */
  const shown = stimulus.open ? [] : onWatch() ? ["eyes", "graph"] : ["cameras", "previews"];
  const parts = shown.filter((name) => performance.now() - (askedMs[name] ?? -Infinity) >= (PERIODS_MS[name] ?? 0));
  for (const name of parts) askedMs[name] = performance.now();
  send({ do: "show", parts: stale || setup.awaitsPhone ? [...parts, "setup"] : parts, screen: setup.knownScreen });
}

function route() {
  for (const [name, shown] of Object.entries({ setup: !onWatch(), watch: onWatch() })) {
    part(name).hidden = !shown;
    part(`to-${name}`).ariaCurrent = shown ? "page" : null;
  }
}

/** @param {Setup["task"]} task what the command line asked for */
function start(task) {
  started = true;
  location.hash ||= task === "watch" || task === "drift" ? "watch" : "setup";
  route();
  if (task === "drift") correctDrift();
  if (task === "calibrate" && setup.knowsScreen) setup.calibrate();
}

/** @param {View["notice"]} notice */
function tell(notice) {
  if (!notice || notice.number === noticed) return;
  noticed = notice.number;
  write(part("notice-text"), notice.text);
  part("undo").hidden = !notice.undo;
  part("undo").onclick = () => {
    part("undo").hidden = true; // a second click would undo the first
    send({ do: "restore_profile", name: notice.undo });
  };
  part("notice").classList.toggle("bad", notice.bad);
  if (notice.bad) leaveFullScreen();
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => write(part("notice-text"), ""), NOTICE_MS * (notice.bad || notice.undo ? 3 : 1));
}

/** @param {View} view */
function show(view) {
  if (!started) noticed = view.notice?.number ?? -1;
  if (view.setup) {
    revision = view.revision;
    setup.configure(view.setup, view.profile);
    watch.configure(view.setup, view.profile);
    if (!started) start(view.setup.task);
  }
  stale = view.revision !== revision;
  if (stimulus.open && !view.busy && view.profile && view.notice?.number !== noticed && !view.notice?.bad) location.hash = "watch";
  tell(view.busy ? null : view.notice);
  write(part("profile"), view.profile ?? "");
  part("recording").hidden = view.recording_s === null;
  write(part("recorded"), new Date(1000 * (view.recording_s ?? 0)).toISOString().slice(11, 19).replace(/^00:/, ""));
  document.title = `${view.recording_s === null ? "" : "● Recording · "}gazepipe studio`;
  stimulus.show(view);
  if (!stimulus.open) (onWatch() ? watch : setup).show(view);
  if (stimulus.open || onWatch()) setup.hide();
}

addEventListener("hashchange", route);
socket.onopen = ask;
socket.onmessage = ({ data }) => {
  show(JSON.parse(data));
  requestAnimationFrame(ask);
};
socket.onclose = ({ reason }) => {
  for (const id of ["shell", "stimulus", "recording"]) part(id).hidden = true;
  write(part("ended-note"), reason || "You can close this tab. Run gazepipe studio to start again.");
  part("ended").hidden = false;
  document.title = "gazepipe studio";
};
