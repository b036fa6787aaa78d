// The flame graph's tree. A node works out its children when it is first drawn, so the cost of a
// view does not depend on how many calls are too narrow to be in it.

/** A narrower call is gathered into a group, which can be zoomed into. */
const FLAME_MIN_SHARE = 1 / 200;

/** No group is much wider than this, so zooming into one always reveals something. */
const FLAME_GROUP_SHARE = 1 / 8;

/** Calls to one function from one caller are one node, whichever lines they are on. */
const functionFrames = (() => {
  const first = new Map();
  return codeFrames.map(({wholeName}, frame) => first.get(wholeName) ?? first.set(wholeName, frame).get(wholeName));
})();

/** @typedef {{bytes: number, frames: number[]}} FlameStack frames are in the order of drawing */

class FlameNode {
  /** @param {FlameNode | null} parent @param {number} depth @param {number} frame -1 for the root or a group */
  constructor(parent, depth, frame) {
    this.parent = parent;
    this.depth = depth;
    this.frame = frame;
    this.bytes = 0;
    this.isMatch = false;
    this.isGroup = false;
    /** @type {FlameStack[]} */ this.stacks = [];
    /** @type {FlameNode[] | undefined} */ this.knownChildren = undefined;
  }

  /** @param {FlameStack} stack */
  add(stack) {
    this.stacks.push(stack);
    this.bytes += stack.bytes;
  }

  /**
   * Widest first.
   * @param {Search} search
   */
  children(search) {
    if (this.knownChildren) return this.knownChildren;
    /** @type {Map<number, FlameNode>} */
    const children = new Map();
    for (const stack of this.stacks) {
      if (this.depth >= stack.frames.length) continue;
      const frame = stack.frames[this.depth], key = functionFrames[frame];
      let child = children.get(key);
      if (!child) children.set(key, child = new FlameNode(this, this.depth + 1, frame));
      child.add(stack);
      if (search.frames[frame]) child.isMatch = true;
    }
    this.stacks = [];
    return this.knownChildren = [...children.values()].sort((a, b) => b.bytes - a.bytes);
  }

  /**
   * The children, with the narrow ones in groups.
   * @param {Search} search @param {number} whole the bytes in view
   */
  visibleChildren(search, whole) {
    /** @type {FlameNode[]} */
    const visible = [];
    /** @type {FlameNode | undefined} */
    let group;
    const children = this.children(search);
    for (const child of children) {
      if (child.bytes >= whole * FLAME_MIN_SHARE || (!group && child === children[children.length - 1])) {
        visible.push(child);
        continue;
      }
      if (!group || group.bytes >= whole * FLAME_GROUP_SHARE) {
        visible.push(group = new FlameNode(this, this.depth, -1));
        group.isGroup = true;
      }
      (group.knownChildren ??= []).push(child);
      group.bytes += child.bytes;
      group.isMatch ||= child.isMatch;
    }
    return visible;
  }
}

/** @param {string} key @param {Search} search @param {boolean} isInverted */
function flameTree(key, search, isInverted) {
  const root = new FlameNode(null, 0, -1);
  byStack(`${key}-bytes`).forEach((bytes, stack) => {
    if (!bytes || !search.admits(stack)) return;
    const frames = framesOf(stackCalls[stack]);
    root.add({bytes, frames: isInverted ? frames : frames.reverse()});
  });
  return root;
}
