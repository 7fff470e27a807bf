// Sends this device's camera to the graph. phone.py describes the messages.

import { find, input, openSocket, part, write } from "./dom.js";

const [MOST_UNDER_WAY, JPEG_QUALITY] = [2, 0.9];
const [SILENT_MS, GIVE_UP_MS, DOUBLE_TAP_MS] = [1500, 5000, 500];
const UNANSWERED = "The computer does not answer. Check the network. If gazepipe was restarted, scan its new code.";
const video = find("video", HTMLVideoElement);
const canvas = document.createElement("canvas");
/** @type {MediaStream | null} */
let stream = null;
/** @type {WebSocket | null} */
let socket = null;
let [underWay, encoding, heardS, receiptS, received] = [0, false, 0, 0, 0];
let [wanted, turns, answeredMs, tappedMs] = [false, Promise.resolve(), 0, -Infinity];
const facing = () => (input("front").checked ? "user" : "environment");

/** @param {string} text */
function tell(text, good = false) {
  write(part("state"), text);
  part("state").classList.toggle("good", good);
}

function connect() {
  socket?.close();
  const own = (socket = openSocket());
  [underWay, answeredMs] = [0, performance.now()];
  own.onmessage = ({ data }) => {
    if (socket !== own) return;
    answeredMs = performance.now();
    [heardS, receiptS] = [answeredMs / 1000, Number(data)];
    underWay--;
    received++;
    tell("Sending to your computer.", true);
  };
  own.onclose = ({ reason }) => socket === own && tell(reason || UNANSWERED);
}

/** A cut network closes nothing, so only the lack of receipts tells of it. */
function checkConnection() {
  if (!socket) return;
  const silentMs = performance.now() - answeredMs;
  if (socket.readyState === WebSocket.CLOSED || silentMs > GIVE_UP_MS) return connect();
  const waiting = underWay > 0 || socket.readyState !== WebSocket.OPEN;
  if (silentMs > SILENT_MS) tell(waiting ? UNANSWERED : "The camera gives no pictures. Keep this page in front.");
}

/** A frame that cannot go at once is left out, so that none waits in the network. @type {VideoFrameRequestCallback} */
function sendFrame(_, { captureTime, presentationTime }) {
  video.requestVideoFrameCallback(sendFrame);
  const own = socket;
  if (own?.readyState !== WebSocket.OPEN || encoding || underWay >= MOST_UNDER_WAY) return;
  if (canvas.width !== video.videoWidth || canvas.height !== video.videoHeight) {
    Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
  }
  canvas.getContext("2d")?.drawImage(video, 0, 0);
  encoding = true;
  const send = async (/** @type {Blob | null} */ blob) => {
    const jpeg = blob && new Uint8Array(await blob.arrayBuffer());
    encoding = false;
    if (!jpeg || socket !== own) return;
    const message = new Uint8Array(32 + jpeg.length);
    new Float64Array(message.buffer, 0, 4).set([(captureTime ?? presentationTime) / 1000, performance.now() / 1000, heardS, receiptS]);
    message.set(jpeg, 32);
    underWay++;
    own.send(message);
  };
  canvas.toBlob(send, "image/jpeg", JPEG_QUALITY);
}

/** @param {MediaStreamTrack} track */
function offerZoom(track) {
  const { zoom } = /** @type {{zoom?: {min: number, max: number, step?: number}}} */ (track.getCapabilities?.() ?? {});
  part("zooming").hidden = !zoom;
  if (!zoom) return;
  const [slider, key] = [input("zoom"), `zoom-${facing()}`];
  Object.assign(slider, { min: zoom.min, max: zoom.max, step: zoom.step ?? 0.1, value: localStorage[key] ?? Math.max(zoom.min, 1) });
  const apply = () => {
    const wish = /** @type {MediaTrackConstraintSet} */ ({ zoom: (localStorage[key] = slider.valueAsNumber) });
    return track.applyConstraints({ ...track.getConstraints(), advanced: [wish] });
  };
  slider.oninput = apply;
  if (key in localStorage) apply(); // the profile was made with it
}

function stop() {
  for (const track of stream?.getTracks() ?? []) track.stop();
  socket?.close();
  stream = socket = video.srcObject = null;
  tell("The camera is off.");
}

async function start() {
  tell("Allow this page to use the camera.");
  try {
    const wishes = { facingMode: (localStorage.facing = facing()), width: 1920, height: 1080, frameRate: 30, resizeMode: "none" };
    stream = await navigator.mediaDevices.getUserMedia({ video: wishes });
  } catch (error) {
    const forbidden = error instanceof Error && error.name === "NotAllowedError";
    want(false);
    return tell(forbidden ? "The camera is forbidden. Allow it in this site's settings." : "The camera is busy or missing. Close other apps.");
  }
  tell("Connecting…");
  video.srcObject = stream;
  offerZoom(stream.getVideoTracks()[0]);
  navigator.wakeLock?.request().catch(() => {}); // refused when the battery is low
  connect();
}

/** @param {boolean} on */
function want(on) {
  wanted = on;
  write(part("toggle"), on ? "Stop" : "Start");
}

/** Switches take turns, so that there is never a second stream or socket. @param {boolean} on */
function switchCamera(on) {
  want(on);
  turns = turns.then(() => (stop(), wanted ? start() : undefined));
}

part("toggle").onclick = ({ timeStamp }) => {
  if (timeStamp - tappedMs > DOUBLE_TAP_MS) switchCamera(!wanted);
  tappedMs = timeStamp;
};
input("front").onchange = input("back").onchange = () => switchCamera(true);
document.onvisibilitychange = () => stream && !document.hidden && switchCamera(true);
video.requestVideoFrameCallback(sendFrame);
setInterval(() => {
  write(part("rate"), received ? `${video.videoWidth} × ${video.videoHeight} · ${received} fps` : "");
  received = 0;
  checkConnection();
}, 1000);
input(localStorage.facing === "user" ? "front" : "back").checked = true;
switchCamera(true);
