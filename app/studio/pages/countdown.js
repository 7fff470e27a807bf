// Presses a button for a person who cannot. A key or a click shows that they can, and stops it.

export class Countdown {
  /** @type {HTMLElement | null} */
  #button = null;
  #endsMs = 0;
  #stopped = false;

  /** @param {number} seconds */
  constructor(seconds) {
    this.seconds = seconds;
    for (const kind of ["keydown", "pointerdown", "input"]) addEventListener(kind, () => this.stop());
  }

  stop() {
    this.#stopped = true;
    this.run(null);
  }

  allow() {
    this.#stopped = false;
  }

  /**
   * Call it for each view: with the button while it should count, and otherwise with null.
   * @param {HTMLElement | null} button
   */
  run(button) {
    if (this.#stopped) button = null;
    if (button !== this.#button) {
      delete this.#button?.dataset.left;
      this.#button = button;
      this.#endsMs = performance.now() + 1000 * this.seconds;
    }
    if (!button) return;
    const left = Math.ceil((this.#endsMs - performance.now()) / 1000);
    button.dataset.left = String(left);
    if (left <= 0) {
      this.run(null);
      button.click();
    }
  }
}
