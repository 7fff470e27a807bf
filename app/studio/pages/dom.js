// Text only ever enters a page as text, through these.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`#${id} is not a ${kind.name}`);
  return element;
}

/** @param {string} id */
export const part = (id) => find(id, HTMLElement);
/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {...(Node | string)} children
 */
export function html(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Leaves unchanged text alone, so that a screen reader does not repeat it and a selection holds.
 * @param {Element} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {number} share */
export const percent = (share) => `${100 * share}%`;

/**
 * Single keys, except while the person types or holds a modifier. A key that is held acts once, unless it is `repeating`.
 * @param {Record<string, () => unknown>} actions
 * @param {{active?: () => boolean, repeating?: string}} options
 */
export function shortcuts(actions, { active = () => true, repeating = "" }) {
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("select, [type=text], [type=number]");
    const key = event.key?.toLowerCase(); // autofill sends none
    if (actions[key] && active() && !(typing || event.ctrlKey || event.metaKey || event.altKey)) {
      event.preventDefault();
      if (!event.repeat || repeating.includes(key)) actions[key]();
    }
  });
}

// Enter, if it is held, would press a button again and again.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());

export function openSocket() {
  return new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
}
