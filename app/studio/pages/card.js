// Finds the screen's size from a bank card held against it.

import { find, input, part } from "./dom.js";
import { diagonalOnPage } from "./screen.js";

const CARD_WIDTH_MM = 85.6; // ISO/IEC 7810, ID-1

/**
 * @param {number} diagonalMm a first guess
 * @param {(diagonalMm: number) => void} found
 */
export function matchCard(diagonalMm, found) {
  const [dialog, width] = [find("card-dialog", HTMLDialogElement), input("card-width")];
  dialog.returnValue = "";
  dialog.showModal();
  width.max = String(width.clientWidth);
  width.valueAsNumber = (CARD_WIDTH_MM * diagonalOnPage()) / diagonalMm;
  const resize = () => (part("card").style.width = `${width.value}px`);
  width.oninput = resize;
  resize();
  dialog.onclose = () => dialog.returnValue && found((CARD_WIDTH_MM * diagonalOnPage()) / width.valueAsNumber);
}
