// The call tree, built only as far as it is looked at.
//
// 100,000 stacks make millions of nodes, of which a screen shows a few thousand. So a node is just a range of
// one array of stacks, and asking for its children groups that range by the next frame.

/** @import { Measure } from "./measure.js" */

/**
 * @typedef {object} TreeNode
 * @property {number} frame Its function, or ROOT.
 * @property {TreeNode | null} parent
 * @property {number} depth The root's is 0.
 * @property {number} start Its stacks, in Tree.order.
 * @property {number} end
 * @property {number} left Its left edge, in the unit of `extent`.
 * @property {number} extent Its width: the sum of its stacks' absolute values.
 * @property {number} total
 * @property {number} self
 * @property {number} before The base's total.
 * @property {TreeNode[] | null} children Null until asked for.
 */

const ROOT = -1;

/**
 * @param {number} frame
 * @param {TreeNode | null} parent
 * @returns {TreeNode}
 */
function newNode(frame, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  return { frame, parent, depth, start: 0, end: 0, left: 0, extent: 0, total: 0, self: 0, before: 0, children: null };
}

export class Tree {
  /**
   * @param {Measure} measure
   * @param {boolean} bottomUp Children are callers rather than callees.
   * @param {string} focus A function at which every stack starts, or "". Stacks without it are left out.
   */
  constructor(measure, bottomUp, focus) {
    const { stackStart, stackCount, frames, names } = measure.profile;
    this.measure = measure;
    this.step = bottomUp ? -1 : 1;
    /** By stack: where in `frames` its first row is, and how many rows it has. */
    this.origin = new Int32Array(stackCount);
    this.rows = new Int32Array(stackCount);
    this.root = newNode(ROOT, null);
    const first = names.indexOf(focus);
    this.order = measure.stacks.filter((stack) => {
      let rows = stackStart[stack + 1] - stackStart[stack];
      let at = bottomUp ? stackStart[stack + 1] - 1 : stackStart[stack];
      for (; focus && rows > 0 && frames[at] !== first; rows--) at += this.step;
      this.origin[stack] = at;
      this.rows[stack] = rows;
      return !focus || rows > 0;
    });
    for (const stack of this.order) this.count(this.root, stack, this.rows[stack] === 0);

    // Scratch space for `split`.
    this.slotOfFrame = new Int32Array(names.length).fill(-1);
    this.slotAt = new Int32Array(this.order.length);
    this.regrouped = new Uint32Array(this.order.length);
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    return node.frame === ROOT ? "all" : this.measure.profile.names[node.frame];
  }

  /**
   * In name order, so that a frame keeps its place from one window to the next. Each has some width.
   * @param {TreeNode} node
   */
  childrenOf(node) {
    return (node.children ??= this.split(node));
  }

  /**
   * The child that covers `position`, in the unit of `extent`.
   * @param {TreeNode} node
   * @param {number} position
   */
  childAt(node, position) {
    return this.childrenOf(node).find((child) => position >= child.left && position < child.left + child.extent);
  }

  /**
   * Whether a marked function is at or below `node`, without building the nodes there.
   * @param {TreeNode} node
   * @param {Uint8Array} marked By function.
   */
  reaches(node, marked) {
    const { frames } = this.measure.profile;
    const { order, origin, rows, step } = this;
    for (let i = node.start; i < node.end; i++) {
      for (let row = node.depth - 1; row < rows[order[i]]; row++) {
        if (marked[frames[origin[order[i]] + row * step]]) return true;
      }
    }
    return false;
  }

  /**
   * @private
   * @param {TreeNode} node
   * @param {number} stack
   * @param {boolean} isLeaf
   */
  count(node, stack, isLeaf) {
    const value = this.measure.net[stack];
    node.end++;
    node.extent += Math.abs(value);
    node.total += value;
    node.before += this.measure.before[stack];
    if (isLeaf) node.self += value;
  }

  /**
   * A counting sort of the node's stacks by their next frame. Those that end at the node go last.
   * @private
   * @param {TreeNode} node
   */
  split(node) {
    const { frames, stackStart, names } = this.measure.profile;
    const { order, origin, rows, step, slotOfFrame, slotAt, regrouped } = this;
    /** @type {TreeNode[]} */
    const slots = [];
    for (let i = node.start; i < node.end; i++) {
      const stack = order[i];
      slotAt[i] = -1;
      if (rows[stack] <= node.depth) continue;
      const at = origin[stack] + node.depth * step;
      const frame = frames[at];
      if (slotOfFrame[frame] < 0) slotOfFrame[frame] = slots.push(newNode(frame, node)) - 1;
      slotAt[i] = slotOfFrame[frame];
      this.count(slots[slotAt[i]], stack, at === stackStart[stack + 1] - 1);
    }

    const children = slots.slice().sort((a, b) => (names[a.frame] < names[b.frame] ? -1 : 1));
    let next = node.start;
    let left = node.left;
    for (const child of children) {
      const size = child.end;
      slotOfFrame[child.frame] = -1;
      child.start = child.end = next;
      child.left = left;
      next += size;
      left += child.extent;
    }
    for (let i = node.start; i < node.end; i++) regrouped[slotAt[i] < 0 ? next++ : slots[slotAt[i]].end++] = order[i];
    order.set(regrouped.subarray(node.start, node.end), node.start);
    return children.filter((child) => child.extent > 0);
  }
}
