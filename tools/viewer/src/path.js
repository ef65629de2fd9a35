// Names a node in a way that fits in a URL and means the same in the next window's tree.

/** @import { Tree, TreeNode } from "./tree.js" */

/**
 * 32-bit FNV-1a.
 * @param {string} name
 */
export function hashName(name) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/**
 * @param {Tree} tree
 * @param {TreeNode} node
 */
function stepTo(tree, node) {
  return hashName(tree.nameOf(node)).toString(36);
}

/**
 * @param {Tree} tree
 * @param {TreeNode} node
 */
export function pathOf(tree, node) {
  const steps = [];
  for (let at = node; at.parent; at = at.parent) steps.push(stepTo(tree, at));
  return steps.reverse().join(".");
}

/**
 * The node at `path`, or else its nearest ancestor that this tree has.
 * @param {Tree} tree
 * @param {string} path
 */
export function followPath(tree, path) {
  let node = tree.root;
  for (const step of path ? path.split(".") : []) {
    const child = tree.childrenOf(node).find((candidate) => stepTo(tree, candidate) === step);
    if (!child) return { node, whole: false };
    node = child;
  }
  return { node, whole: true };
}
