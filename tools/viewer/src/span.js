// A stretch of a directory's timeline, in milliseconds since the epoch. A point has both ends the same.

/** @typedef {{ from: number, to: number }} Span */

/**
 * @param {string} text "TIME" or "FROM-TO".
 * @returns {Span | null}
 */
export function parseSpan(text) {
  const match = /^(?:(\d+)-)?(\d+)$/.exec(text);
  return match && spanBetween(Number(match[1] ?? match[2]), Number(match[2]));
}

/** @param {Span} span */
export function spanText({ from, to }) {
  return from === to ? `${to}` : `${from}-${to}`;
}

/**
 * @param {number} one
 * @param {number} other
 * @returns {Span}
 */
export function spanBetween(one, other) {
  return { from: Math.min(one, other), to: Math.max(one, other) };
}
