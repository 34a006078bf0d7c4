// The judges who have answered in this browser. Each has a secret key, kept under their name.
// The key of the one who answered last is also kept under the empty name.

const PREFIX = `preflearn:${document.body.dataset.study}:`;
const folded = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();

// A browser may forbid storage. Judges are then known only until the page is closed.
const storage = (() => {
  try { return localStorage ?? {}; } catch { return {}; }
})();

export function knownNames() {
  const slots = Object.keys(storage).filter((slot) => slot.startsWith(PREFIX));
  return slots.map((slot) => slot.slice(PREFIX.length)).filter(Boolean).sort();
}

export const lastKey = () => storage[PREFIX] ?? null;

export function keyOf(name) {
  const known = knownNames().find((other) => folded(other) === folded(name));
  return known ? storage[PREFIX + known] : null;
}

export function newKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function remember(name, key) {
  try {
    if (!knownNames().some((known) => keyOf(known) === key)) storage[PREFIX + name.trim()] = key;
    storage[PREFIX] = key;
  } catch { /* the storage is full */ }
}
