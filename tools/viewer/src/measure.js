// One column of a profile, filtered by label and summed by stack and by function.

/** @import { Profile, SampleType } from "./profile.js" */

export class Measure {
  /**
   * @param {Profile} profile
   * @param {number} column
   * @param {string[]} filters Labels that a sample must carry, as KEY=VALUE.
   */
  constructor(profile, column, filters) {
    this.profile = profile;
    /** @type {SampleType} */
    this.sampleType = profile.sampleTypes[column];
    /** Whether there is a before and an after. Over a span, a count that only rises is a plain amount. */
    this.compared = profile.comparison === "base" || (profile.comparison === "span" && this.sampleType.live);
    /** By stack: its value, less the base's. */
    this.net = new Float64Array(profile.stackCount);
    /** By stack: the base's value. */
    this.before = new Float64Array(profile.stackCount);
    this.sumStacks(column, filters);

    this.grown = 0;
    this.shrunk = 0;
    /** The stacks that have any value. */
    this.stacks = this.findStacks();
    this.total = this.grown - this.shrunk;
    /** What shares are shares of. With negative values the total would not do: it may be zero. */
    this.extent = this.grown + this.shrunk;
    this.signed = this.compared || this.shrunk > 0;

    /** By function: `profshim top`'s flat. */
    this.selfOf = new Float64Array(profile.names.length);
    /** By function: `profshim top`'s cum. */
    this.totalOf = new Float64Array(profile.names.length);
    this.sumFunctions();
  }

  /**
   * @private
   * @param {number} column
   * @param {string[]} filters
   */
  sumStacks(column, filters) {
    const { values, stackOf, labelSetOf, labelSets, sampleTypes, sampleCount, baseCount } = this.profile;
    const wanted = labelSets.map((labels) =>
      filters.every((filter) => labels.some((pair) => pair.join("=") === filter)),
    );
    for (let sample = 0; sample < sampleCount; sample++) {
      if (!wanted[labelSetOf[sample]]) continue;
      const value = values[sample * sampleTypes.length + column];
      this.net[stackOf[sample]] += sample < baseCount ? -value : value;
      if (sample < baseCount && this.compared) this.before[stackOf[sample]] += value;
    }
  }

  /** @private */
  findStacks() {
    const { net, before } = this;
    const stacks = new Uint32Array(net.length);
    let count = 0;
    for (let stack = 0; stack < net.length; stack++) {
      if (net[stack] !== 0 || before[stack] !== 0) stacks[count++] = stack;
      this.grown += Math.max(net[stack], 0);
      this.shrunk -= Math.min(net[stack], 0);
    }
    return stacks.subarray(0, count);
  }

  /** @private */
  sumFunctions() {
    const { stackStart, frames, names } = this.profile;
    const { stacks, net, selfOf, totalOf } = this;
    // A recursive function counts once in each stack.
    const lastSeenIn = new Int32Array(names.length).fill(-1);
    for (let i = 0; i < stacks.length; i++) {
      const start = stackStart[stacks[i]];
      const end = stackStart[stacks[i] + 1];
      const value = net[stacks[i]];
      if (end > start) selfOf[frames[end - 1]] += value;
      for (let at = start; at < end; at++) {
        const frame = frames[at];
        if (lastSeenIn[frame] !== i) totalOf[frame] += value;
        lastSeenIn[frame] = i;
      }
    }
  }

  /**
   * Sums the stacks that hold any marked function, each once.
   * @param {Uint8Array} marked By function.
   */
  sumMarked(marked) {
    const { stackStart, frames } = this.profile;
    let total = 0;
    let extent = 0;
    for (const stack of this.stacks) {
      let at = stackStart[stack];
      const end = stackStart[stack + 1];
      while (at < end && !marked[frames[at]]) at++;
      if (at === end) continue;
      total += this.net[stack];
      extent += Math.abs(this.net[stack]);
    }
    return { total, extent };
  }
}
