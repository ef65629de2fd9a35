// Fits a function's name into a frame, giving up the least telling parts first.

const GO_IMPORT_PATH = /^[\w.\-~/]*\/(?=.)/;
/** Not the dot of a compiler's `name.isra.0`, nor that of `libc.so.6+0x1f00`. */
const GO_PACKAGE = /^[\w%-]+\.(?!\d|(isra|part|cold|constprop|lto_priv|localalias|llvm|so)\b)/;
const GO_RECEIVER = /^\(.*?\)\./;

/** @type {((name: string) => string)[]} Each step shortens what the one before left. */
const SHORTENINGS = [
  (name) => fold(fold(name, "<", ">"), "(", ")"),
  (name) => name.split("::").slice(-2).join("::").replace(GO_PACKAGE, ""),
  (name) => name.replace(/^.*::(?=.)/, "").replace(GO_RECEIVER, ""),
];

/**
 * Replaces what is between outermost brackets by an ellipsis. A name that does not balance (`operator<`) stays.
 * @param {string} name
 * @param {string} open
 * @param {string} close
 */
function fold(name, open, close) {
  // In `pkg.(*Type).Method` the brackets hold the part that matters.
  if (!name.includes(open) || name.includes(`.${open}`)) return name;
  let folded = "";
  let depth = 0;
  for (const character of name) {
    if (character === close) depth--;
    if (depth === 0) folded += character;
    else if (depth === 1 && folded.endsWith(open)) folded += "…";
    if (character === open) depth++;
  }
  return depth === 0 ? folded : name;
}

/**
 * @param {string} name
 * @param {number} room
 * @param {(text: string) => number} widthOf
 */
export function fitName(name, room, widthOf) {
  let text = name.replace(GO_IMPORT_PATH, "");
  let width = widthOf(text);
  for (const shorten of SHORTENINGS) {
    if (width <= room) break;
    text = shorten(text);
    width = widthOf(text);
  }
  if (width <= room) return text;
  for (let length = Math.floor((text.length * room) / width); length >= 2; length--) {
    const cut = `${text.slice(0, length)}…`;
    if (widthOf(cut) <= room) return cut;
  }
  return "";
}
