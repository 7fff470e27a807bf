// gazepipe's browser client. It fires "gaze" and "event", with the fields in `detail`, and "open" and "close".

const ADDRESS = "ws://127.0.0.1:5580/ws"; // a server puts its own port here, so a copy of this file finds it too
const RETRY_MS = 500;
const NOT_RUNNING = "gazepipe is not running, or refuses this page.";

export class Gazepipe extends EventTarget {
  #socket;
  #unsent = []; // what waits for the first connection. After that nothing waits, or it would land in the next run.
  #pending = new Map();
  #requests = 0;
  #closed = false;

  constructor(url = ADDRESS) {
    super();
    this.#connect(url);
  }

  /** Stores a label with the gaze, at the time of this call. */
  mark(label) {
    this.#send({ label, unix_time: Date.now() / 1000 });
  }

  /** Resolves once the eyes have rested on the point, given in fractions of the screen. Draw it first. */
  collect(x, y, options) {
    return this.#request({ ...options, do: "collect", x, y });
  }

  /** Fits the points that were collected, and resolves to the errors. From then on, the gaze uses that fit. */
  fit() {
    return this.#request({ do: "fit" });
  }

  /** Measures one look, and resolves to its error. */
  validate(x, y, options) {
    return this.#request({ ...options, do: "validate", x, y });
  }

  /** Corrects the calibration by one look, and resolves to how far off it was. */
  drift(x, y, options) {
    return this.#request({ ...options, do: "drift", x, y });
  }

  /** Forgets the points that were collected. */
  clear() {
    return this.#request({ do: "clear" });
  }

  close() {
    this.#closed = true;
    this.#socket.close();
  }

  #connect(url) {
    if (this.#closed) return;
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => {
      for (const text of this.#unsent?.splice(0) ?? []) this.#socket.send(text);
      this.dispatchEvent(new Event("open"));
    };
    this.#socket.onmessage = ({ data }) => {
      const detail = JSON.parse(data);
      if (detail.topic === "reply") this.#settle(detail);
      else this.dispatchEvent(new CustomEvent(detail.topic, { detail }));
    };
    this.#socket.onclose = () => {
      this.#unsent = null;
      for (const id of this.#pending.keys()) this.#settle({ id, error: NOT_RUNNING });
      this.dispatchEvent(new Event("close"));
      this.#reconnect(url);
    };
  }

  /** It asks by HTTP, since a browser puts off a WebSocket that keeps failing for up to a minute. */
  #reconnect(url) {
    const probe = () => fetch(new URL("/", String(url).replace(/^ws/, "http")), { method: "HEAD", mode: "no-cors", cache: "no-store" });
    setTimeout(() => this.#closed || probe().then(() => this.#connect(url), () => this.#reconnect(url)), RETRY_MS);
  }

  #request(fields) {
    return new Promise((resolve, reject) => {
      const id = this.#requests++;
      this.#pending.set(id, { resolve, reject });
      if (this.#closed) this.#settle({ id, error: "This client has been closed." });
      else if (!this.#send({ id, ...fields })) this.#settle({ id, error: NOT_RUNNING });
    });
  }

  #settle({ id, topic, error, ...outcome }) {
    const { resolve, reject } = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) reject(new Error(error));
    else resolve(outcome);
  }

  /** Returns whether the message is on its way. */
  #send(message) {
    const open = this.#socket.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    else this.#unsent?.push(JSON.stringify(message));
    return open || this.#unsent !== null;
  }
}

/** Where a point falls in this page, in CSS pixels. Exact in full screen; in a window it assumes 100% zoom. */
export function inPage({ x, y }) {
  const { left, top, width, height } = screenInPage();
  return { x: left + x * width, y: top + y * height };
}

/** The reverse of `inPage`: fractions of the screen, from CSS pixels in this page. */
export function onScreen({ x, y }) {
  const { left, top, width, height } = screenInPage();
  return { x: (x - left) / width, y: (y - top) / height };
}

function screenInPage() {
  if (document.fullscreenElement) return { left: 0, top: 0, width: innerWidth, height: innerHeight };
  const border = (outerWidth - innerWidth) / 2;
  const left = screenX - (screen.left ?? 0) + border;
  const top = screenY - (screen.top ?? 0) + outerHeight - innerHeight - border;
  return { left: -left, top: -top, width: screen.width, height: screen.height };
}
