// Draws the rows of a flame graph that are on screen.

import { readTheme } from "./colours.js";
import { formatAmount } from "./format.js";
import { fitName } from "./label.js";

/** @import { ModuleColours } from "./colours.js" */
/** @import { Tree, TreeNode } from "./tree.js" */

/**
 * @typedef {object} Scene
 * @property {Tree} tree
 * @property {TreeNode} zoom The frame that fills the width.
 * @property {Uint8Array | null} marked By function: those to pick out.
 * @property {ModuleColours} colours
 */

export const ROW_HEIGHT = 20;
/** Narrower frames are drawn together, as one grey strip. */
const MIN_FRAME_WIDTH = 2;
const MIN_LABEL_WIDTH = 28;
const PADDING = 4;

/**
 * A frame's edges in pixels. Ancestors of the zoomed frame fill the width too.
 * @param {TreeNode} node
 * @param {TreeNode} zoom
 * @param {number} width
 */
export function edgesOf(node, zoom, width) {
  if (node.depth <= zoom.depth) return [0, width];
  const left = ((node.left - zoom.left) / zoom.extent) * width;
  return [left, left + (node.extent / zoom.extent) * width];
}

/**
 * Calls `visit` on the zoomed frame and every frame below it that is wide enough to draw.
 * It keeps its own stack, since a profile's may be deeper than JavaScript's.
 * @param {Scene} scene
 * @param {number} width
 * @param {(node: TreeNode, narrow: TreeNode[]) => void} visit Also given the children that are too narrow.
 */
function walk({ tree, zoom }, width, visit) {
  const least = (zoom.extent * MIN_FRAME_WIDTH) / width;
  const pending = [zoom];
  for (let node; (node = pending.pop());) {
    /** @type {TreeNode[]} */
    const narrow = [];
    for (const child of tree.childrenOf(node)) (child.extent >= least ? pending : narrow).push(child);
    visit(node, narrow);
  }
}

/**
 * @param {Scene} scene
 * @param {number} width
 */
export function countRows(scene, width) {
  let rows = 0;
  walk(scene, width, (node, narrow) => (rows = Math.max(rows, node.depth + (narrow.length ? 2 : 1))));
  return rows;
}

/**
 * The row of the widest marked frame that is drawn, or of the strip that hides it.
 * @param {Scene} scene
 * @param {number} width
 */
export function rowOfBestMatch(scene, width) {
  const { tree, marked } = scene;
  /** @type {TreeNode[]} */
  const matches = [];
  walk(scene, width, (node, narrow) => {
    if (marked?.[node.frame]) matches.push(node);
    else if (marked) matches.push(...narrow.filter((child) => tree.reaches(child, marked)).slice(0, 1));
  });
  return matches.sort((a, b) => b.extent - a.extent)[0]?.depth;
}

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scene} scene
   * @param {{ width: number, height: number, top: number }} view `top` is how far it is scrolled.
   */
  constructor(context, scene, view) {
    this.context = context;
    this.scene = scene;
    this.view = view;
    this.theme = readTheme();
  }

  paint() {
    for (let node = this.scene.zoom.parent; node; node = node.parent) this.paintFrame(node);
    walk(this.scene, this.view.width, (node, narrow) => {
      this.paintFrame(node);
      if (narrow.length && this.shows(node.depth + 1)) this.paintNarrow(narrow);
    });
  }

  /**
   * @private
   * @param {number} depth
   */
  shows(depth) {
    const y = depth * ROW_HEIGHT - this.view.top;
    return y > -ROW_HEIGHT && y < this.view.height;
  }

  /**
   * @private
   * @param {number} depth
   * @param {number} left
   * @param {number} right
   * @param {string} colour
   * @param {number} opacity
   */
  fill(depth, left, right, colour, opacity) {
    const x = Math.round(left);
    this.context.globalAlpha = opacity;
    this.context.fillStyle = this.theme(colour);
    this.context.fillRect(
      x,
      depth * ROW_HEIGHT - this.view.top,
      Math.max(1, Math.round(right) - x - 1),
      ROW_HEIGHT - 1,
    );
  }

  /**
   * @private
   * @param {TreeNode} node
   */
  paintFrame(node) {
    if (!this.shows(node.depth)) return;
    const { tree, zoom, marked, colours } = this.scene;
    const [left, right] = edgesOf(node, zoom, this.view.width);
    const [colour, opacity] = colours.ofNode(tree, node);
    const faded = marked ? !marked[node.frame] : node.depth < zoom.depth;
    this.fill(node.depth, left, right, colour, faded ? opacity * 0.25 : marked ? 1 : opacity);
    // Colour alone would not pick out a pale or a narrow match.
    if (marked && !faded) this.underline(node.depth, left, right);
    if (right - left >= MIN_LABEL_WIDTH) this.paintLabel(node, left + PADDING, right - PADDING - 1, faded);
  }

  /**
   * @private
   * @param {number} depth
   * @param {number} left
   * @param {number} right
   */
  underline(depth, left, right) {
    const x = Math.round(left);
    this.context.fillStyle = this.theme("match");
    this.context.fillRect(x, (depth + 1) * ROW_HEIGHT - this.view.top - 3, Math.max(1, Math.round(right) - x - 1), 2);
  }

  /**
   * One strip for each run of neighbours, and a mark where one of them hides a match.
   * @private
   * @param {TreeNode[]} narrow
   */
  paintNarrow(narrow) {
    const { tree, zoom, marked } = this.scene;
    const { depth } = narrow[0];
    /** @type {number[][]} */
    const strips = [];
    const matches = new Set();
    for (const node of narrow) {
      const [left, right] = edgesOf(node, zoom, this.view.width);
      const last = strips.at(-1);
      if (last && left - last[1] < 1) last[1] = right;
      else strips.push([left, right]);
      if (marked && !matches.has(Math.round(left)) && tree.reaches(node, marked)) matches.add(Math.round(left));
    }
    for (const [left, right] of strips) {
      if (right - left >= 0.5) this.fill(depth, left, right, "neutral", marked ? 0.4 : 1);
    }
    for (const x of matches) this.fill(depth, x, x, "match", 1);
  }

  /**
   * The name, and at the right as many of its figures as there is room for.
   * @private
   * @param {TreeNode} node
   * @param {number} left
   * @param {number} right
   * @param {boolean} faded
   */
  paintLabel(node, left, right, faded) {
    const { context } = this;
    const { tree } = this.scene;
    const widthOf = (/** @type {string} */ text) => context.measureText(text).width;
    const y = (node.depth + 0.5) * ROW_HEIGHT - this.view.top;
    const name = fitName(tree.nameOf(node), right - left, widthOf);
    context.fillStyle = this.theme("frame-text");
    context.globalAlpha = faded ? 0.62 : 1;
    context.textAlign = "left";
    context.fillText(name, left, y);

    const total = formatAmount(node.total, tree.measure);
    const self = node.self && node.self !== node.total ? `self ${formatAmount(node.self, tree.measure)} of ` : "";
    const choices = [self + total, total];
    const room = right - left - widthOf(name) - 3 * PADDING;
    context.globalAlpha *= 0.8;
    context.textAlign = "right";
    context.fillText(choices.find((text) => widthOf(text) <= room) ?? "", right, y);
  }
}
