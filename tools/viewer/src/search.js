// Finds functions by a regular expression.

/** @import { Measure } from "./measure.js" */

/**
 * @typedef {object} Found
 * @property {Uint8Array} matches By function.
 * @property {number} count
 * @property {number} total Over the stacks that hold a match.
 * @property {number} extent
 * @property {boolean} literal The pattern is no regular expression, and was taken as plain text.
 */

/**
 * Case matters only when the pattern has a capital.
 * @param {Measure} measure
 * @param {string} pattern
 * @returns {Found}
 */
export function search(measure, pattern) {
  const flags = /\p{Lu}/u.test(pattern) ? "" : "i";
  let literal = false;
  let expression;
  try {
    expression = new RegExp(pattern, flags);
  } catch {
    // As when `operator[` is half typed, or Go's `(*Server)` is pasted.
    expression = new RegExp(pattern.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
    literal = true;
  }
  const matches = Uint8Array.from(measure.profile.names, (name) => Number(expression.test(name)));
  const count = matches.filter((match, frame) => match && (measure.totalOf[frame] || measure.selfOf[frame])).length;
  return { matches, count, literal, ...measure.sumMarked(matches) };
}
