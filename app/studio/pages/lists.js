// The saved profiles, and the recordings.

import { find, html, input, part, write } from "./dom.js";

/** @type {Record<string, string>} */
const listed = {};

/**
 * Leaves a list alone unless it has changed, so that no button vanishes under a click or loses the focus.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T) => Node[]} row
 */
function fill(id, items, row) {
  if (listed[id] === (listed[id] = JSON.stringify(items))) return;
  part(id).replaceChildren(...items.map((item) => html("li", {}, ...row(item))));
}

/**
 * @param {string} name
 * @param {Send} send
 */
function askForName(name, send) {
  const dialog = find("rename-dialog", HTMLDialogElement);
  write(part("rename-title"), `Rename ${name}`);
  [dialog.returnValue, input("new-name").value] = ["", name];
  dialog.showModal();
  input("new-name").select();
  dialog.onclose = () => {
    const newName = input("new-name").value.trim();
    if (dialog.returnValue && newName !== name) send({ do: "rename_profile", name, new_name: newName });
  };
}

/**
 * A deleted profile keeps its row, so a double click cannot reach the next one.
 * @param {SavedProfile[]} profiles
 * @param {string | null} inUse
 * @param {Send} send
 * @param {(name: string) => void} use
 */
export function listProfiles(profiles, inUse, send, use) {
  part("saved").hidden = !profiles.length;
  const marked = profiles.map((each) => ({ ...each, used: each.name === inUse }));
  fill("saved-names", marked, ({ name, saved_unix, earlier, used }) => {
    const button = (/** @type {string} */ label, /** @type {boolean} */ possible, /** @type {() => void} */ act) =>
      html("button", { className: "quiet", ariaLabel: `${label} ${name}`, disabled: !possible, onclick: ({ detail }) => detail < 2 && act() }, label);
    const saved = saved_unix !== null;
    const when = saved ? new Date(1000 * saved_unix).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "Deleted";
    const facts = [used && "In use", when, earlier && `${earlier} earlier version${earlier > 1 ? "s" : ""}`];
    return [
      html("button", { className: "who", ariaLabel: `Use ${name}`, ariaCurrent: used ? "true" : null, disabled: !saved, onclick: () => use(name) }, name),
      html("span", { className: "note" }, facts.filter(Boolean).join(" · ")),
      button("Rename", saved, () => askForName(name, send)),
      button("Restore", earlier > 0, () => send({ do: "restore_profile", name })),
      button("Delete", saved, () => send({ do: "delete_profile", name })),
    ];
  });
}

/** @param {Setup} setup */
export function listRecordings({ recordings, recordings_folder }) {
  part("recordings").hidden = !recordings.length;
  write(part("recordings-folder"), recordings_folder);
  fill("recording-list", recordings, ({ name, person, command }) => [
    html("span", { className: "who" }, person ? `${name} · ${person}` : name),
    html("code", {}, command),
    html("button", { ariaLabel: `Copy the command for ${name}`, onclick: () => navigator.clipboard.writeText(command) }, "Copy"),
  ]);
}
