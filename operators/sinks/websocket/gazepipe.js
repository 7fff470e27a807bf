// gazepipe's browser client. It fires "gaze" and "event", with the fields in `detail`, and "open" and "close".

const RETRY_MS = 500;

export class Gazepipe extends EventTarget {
  #socket;
  #unsent = [];
  #closed = false;

  constructor(url = new URL("/ws", import.meta.url).href.replace(/^http/, "ws")) {
    super();
    this.#connect(url);
  }

  /** Stores a label with the gaze, at the time of this call. */
  mark(label) {
    this.#unsent.push(JSON.stringify({ label, unix_time: Date.now() / 1000 }));
    this.#flush();
  }

  close() {
    this.#closed = true;
    this.#socket.close();
  }

  #connect(url) {
    if (this.#closed) return;
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => {
      this.#flush();
      this.dispatchEvent(new Event("open"));
    };
    this.#socket.onmessage = ({ data }) => {
      const detail = JSON.parse(data);
      this.dispatchEvent(new CustomEvent(detail.topic, { detail }));
    };
    this.#socket.onclose = () => {
      this.dispatchEvent(new Event("close"));
      setTimeout(() => this.#connect(url), RETRY_MS);
    };
  }

  #flush() {
    if (this.#socket.readyState === WebSocket.OPEN) this.#unsent.splice(0).forEach((text) => this.#socket.send(text));
  }
}

/** Where a point falls in this page, in CSS pixels. Exact in full screen; in a window it assumes 100% zoom. */
export function inPage({ x, y }) {
  if (document.fullscreenElement) return { x: x * innerWidth, y: y * innerHeight };
  const border = (outerWidth - innerWidth) / 2;
  const left = screenX - (screen.left ?? 0) + border;
  const top = screenY - (screen.top ?? 0) + outerHeight - innerHeight - border;
  return { x: x * screen.width - left, y: y * screen.height - top };
}
