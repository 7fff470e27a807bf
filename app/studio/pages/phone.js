// Sends this device's camera to the graph. phone.py describes the messages.

import { find, input, openSocket, part, write } from "./dom.js";

const [MOST_UNDER_WAY, JPEG_QUALITY, RETRY_MS] = [2, 0.9, 1000];
const video = find("video", HTMLVideoElement);
const canvas = document.createElement("canvas");
/** @type {MediaStream | null} */
let stream = null;
/** @type {WebSocket | null} */
let socket = null;
let [underWay, encoding, heardS, receiptS, received] = [0, false, 0, 0, 0];

/** @param {string} text */
function tell(text, good = false) {
  write(part("state"), text);
  part("state").classList.toggle("good", good);
}

function connect() {
  const own = (socket = openSocket());
  underWay = 0;
  own.onmessage = ({ data }) => {
    [heardS, receiptS] = [performance.now() / 1000, Number(data)];
    underWay--;
    received++;
    tell("Sending to your computer.", true);
  };
  own.onclose = ({ reason }) => {
    if (socket !== own) return;
    tell(reason || "The computer does not answer. If gazepipe was restarted, scan its new code.");
    setTimeout(() => socket === own && connect(), RETRY_MS);
  };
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
  Object.assign(input("zoom"), { min: zoom.min, max: zoom.max, step: zoom.step ?? 0.1, value: Math.max(zoom.min, 1) });
  const wish = () => /** @type {MediaTrackConstraintSet} */ ({ zoom: input("zoom").valueAsNumber });
  input("zoom").oninput = () => track.applyConstraints({ ...track.getConstraints(), advanced: [wish()] });
}

function stop() {
  for (const track of stream?.getTracks() ?? []) track.stop();
  socket?.close();
  stream = socket = video.srcObject = null;
  write(part("toggle"), "Start");
  tell("The camera is off.");
}

async function start() {
  stop();
  tell("Allow this page to use the camera.");
  const facingMode = input("front").checked ? "user" : "environment";
  try {
    const wishes = { facingMode, width: 1920, height: 1080, frameRate: 30, resizeMode: "none" };
    stream = await navigator.mediaDevices.getUserMedia({ video: wishes });
  } catch (error) {
    const forbidden = error instanceof Error && error.name === "NotAllowedError";
    return tell(forbidden ? "The camera is forbidden. Allow it in this site's settings." : "The camera is busy or missing. Close other apps.");
  }
  video.srcObject = stream;
  offerZoom(stream.getVideoTracks()[0]);
  write(part("toggle"), "Stop");
  navigator.wakeLock?.request().catch(() => {}); // refused when the battery is low
  connect();
}

part("toggle").onclick = () => (stream ? stop() : start());
input("front").onchange = input("back").onchange = start;
document.onvisibilitychange = () => stream && !document.hidden && start();
video.requestVideoFrameCallback(sendFrame);
setInterval(() => {
  write(part("rate"), received ? `${video.videoWidth} × ${video.videoHeight} · ${received} fps` : "");
  received = 0;
}, 1000);
start();
