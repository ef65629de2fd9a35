// The figures of the frame that is pointed at: beside the pointer, or in the footer when the keyboard points.

import { element, find, swatch } from "./dom.js";
import { formatAmount, formatShare, formatValue } from "./format.js";

/** @import { Scene } from "./paint.js" */
/** @import { TreeNode } from "./tree.js" */

const POINTER_GAP = 14;

/**
 * @param {Scene} scene
 * @param {TreeNode} node
 */
function describe({ tree, colours }, node) {
  const { measure } = tree;
  const { profile, sampleType } = measure;
  const module = node.parent ? profile.modules[profile.moduleOf[node.frame]] : "";
  const amount = (/** @type {number} */ value) =>
    `${formatAmount(value, measure)} (${formatShare(value, measure.extent)})`;
  const figures = [
    ["Total", amount(node.total)],
    ["Self", amount(node.self)],
  ];
  if (measure.compared) {
    const ends = [node.before, node.before + node.total].map((value) => formatValue(value, sampleType.unit));
    figures.push(["From", ends.join(" to ")]);
  }
  if (node.parent && measure.totalOf[node.frame] !== node.total) {
    figures.push(["Everywhere", amount(measure.totalOf[node.frame])]);
  }
  return [
    element("strong", {}, tree.nameOf(node)),
    element("span", { className: "module" }, module && !measure.signed ? swatch(colours.of(module)) : "", module),
    element("dl", {}, ...figures.flatMap(([term, figure]) => [element("dt", {}, term), element("dd", {}, figure)])),
  ];
}

/**
 * @param {Scene | null} scene
 * @param {TreeNode | null} node
 * @param {MouseEvent | null} pointer
 */
export function showDetails(scene, node, pointer) {
  const tooltip = find("tooltip", HTMLElement);
  const content = scene && node ? describe(scene, node) : [];
  find("details", HTMLElement).replaceChildren(...(pointer ? [] : content));
  tooltip.replaceChildren(...(pointer ? content : []));
  tooltip.hidden = !pointer || content.length === 0;
  if (!pointer || tooltip.hidden) return;

  const place = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
    Math.max(0, at + POINTER_GAP + size <= room ? at + POINTER_GAP : at - POINTER_GAP - size);
  const x = place(pointer.clientX, tooltip.offsetWidth, innerWidth);
  const y = place(pointer.clientY, tooltip.offsetHeight, innerHeight);
  tooltip.style.translate = `${x}px ${y}px`;
}
