// Where the gaze has dwelt.

const [COLUMNS, ROWS, SPREAD] = [128, 72, 3.2];
const COLOURS = [[32, 110, 200, 0], [32, 150, 200, 120], [45, 212, 170, 180], [250, 204, 60, 210], [244, 90, 70, 235]];

export class Heat {
  #dwell = new Float32Array(COLUMNS * ROWS);

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    Object.assign(canvas, { width: COLUMNS, height: ROWS });
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  clear() {
    this.#dwell.fill(0);
    this.draw();
  }

  /** @param {Point} point */
  add([x, y]) {
    const [middleX, middleY, reach] = [x * COLUMNS - 0.5, y * ROWS - 0.5, 4 * SPREAD];
    for (let row = Math.max(0, Math.ceil(middleY - reach)); row < Math.min(ROWS, middleY + reach); row++) {
      for (let column = Math.max(0, Math.ceil(middleX - reach)); column < Math.min(COLUMNS, middleX + reach); column++) {
        this.#dwell[row * COLUMNS + column] += Math.exp(-((column - middleX) ** 2 + (row - middleY) ** 2) / 2 / SPREAD ** 2);
      }
    }
  }

  draw() {
    const [image, most] = [new ImageData(COLUMNS, ROWS), Math.max(10, ...this.#dwell)];
    this.#dwell.forEach((dwell, index) => {
      const level = (dwell / most) ** 0.6 * (COLOURS.length - 1.001);
      const [low, high] = [COLOURS[Math.floor(level)], COLOURS[Math.floor(level) + 1]];
      for (let c = 0; c < 4; c++) image.data[4 * index + c] = low[c] + (level % 1) * (high[c] - low[c]);
    });
    this.context.putImageData(image, 0, 0);
  }
}
