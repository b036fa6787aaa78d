// The flame graph. The call that is zoomed into is always its top row, under a trail of the way out.

const FLAME_ROW_PIXELS = 20;

/** Deeper calls are one zoom away. */
const FLAME_MAX_ROWS = 64;

/** A narrower box has no room for its size beside its name. */
const FLAME_SIZE_PIXELS = 130;

/** The trail keeps the root and so many of the nearest callers. */
const TRAIL_STEPS = 4;

/** @typedef {{node: FlameNode, row: number, box: HTMLElement, above?: FlameBox, below?: FlameBox}} FlameBox */

class FlameGraph {
  /** @param {(key: string, text: string) => void} showSites */
  constructor(showSites) {
    this.measure = new Choices('#flame-measures', measureLabels, () => this.rebuild());
    this.measure.key = mainMeasure;
    this.input = findInput('#flame-search');
    this.inverted = findInput('#flame-inverted');
    this.input.oninput = this.inverted.onchange = () => this.rebuild();
    this.view = find('#flame-boxes');
    this.view.onkeydown = event => this.press(event);
    this.search = new Search('');
    this.focus = new FlameNode(null, 0, -1);
    /** @type {FlameBox[][]} */ this.rows = [];
    /** @type {FlameBox | undefined} */ this.chosen = undefined;
    find('#flame-sites').onclick = () => {
      const {node} = this.rows[0][0];
      showSites(this.measure.key, node.frame < 0 ? this.input.value : this.name(node));
    };
  }

  /** @param {string} key @param {string} text */
  show(key, text) {
    this.measure.key = key;
    this.input.value = text;
    this.rebuild();
    find('#flame').scrollIntoView();
    this.view.focus({preventScroll: true});
  }

  rebuild() {
    const key = this.measure.key, whole = byStack(`${key}-bytes`).reduce((a, b) => a + b, 0);
    this.search = new Search(this.input.value);
    const root = flameTree(key, this.search, this.inverted.checked);
    find('#flame-count').textContent = capitalised(`${about}${exactSize(root.bytes)} ${MEASURES[key].label}`) +
        (this.search.text ? ` on stacks that match: ${percent(root.bytes, whole)} of ${size(whole)}` : '');
    this.draw(root);
  }

  /** @param {FlameNode} node */
  name(node) {
    if (node.isGroup) return count(node.children(this.search).length, 'smaller call');
    return node.parent ? codeFrames[node.frame][showsWhole() ? 'wholeName' : 'name'] : 'all';
  }

  /** @param {FlameNode} focus */
  zoom(focus) {
    this.draw(focus);
    find('#flame-trail').scrollIntoView({block: 'nearest'});
    this.view.focus({preventScroll: true});
  }

  /** @param {FlameNode} focus */
  draw(focus) {
    this.focus = focus;
    this.rows = [];
    const pixels = this.view.clientWidth, top = this.addBox(focus, 0, 0, pixels);
    this.view.replaceChildren(...this.rows.flat().map(({box}) => box));
    styled(this.view, {height: `${this.rows.length * FLAME_ROW_PIXELS}px`}).scrollTop = 0;
    this.choose(top);
    this.drawTrail();
  }

  /** @param {FlameNode} node @param {number} row @param {number} left @param {number} pixels @param {FlameBox} [above] */
  addBox(node, row, left, pixels, above) {
    const whole = this.focus.bytes || 1, share = row ? node.bytes / whole : 1;
    const isCut = row === FLAME_MAX_ROWS && node.children(this.search).length > 0;
    const name = this.name(node), shade = total([...name], letter => letter.charCodeAt(0));
    const box = element('div', {className: node.isMatch ? 'found' : node.isGroup || isCut ? 'group' : ''},
        element('span', {}, isCut ? `${name}, and deeper calls` : name),
        share * pixels < FLAME_SIZE_PIXELS ? '' : element('small', {}, size(node.bytes)));
    styled(box, {top: `${row * FLAME_ROW_PIXELS}px`, left: `min(${100 * left}%, 100% - 2px)`, width: `${100 * share}%`});
    if (!box.className) box.style.background = `hsl(${MEASURES[this.measure.key].hue + shade % 21 - 10} 70% ${72 + shade % 11}%)`;
    /** @type {FlameBox} */
    const added = {node, row, box, above};
    (this.rows[row] ??= []).push(added);
    box.onmousemove = () => this.choose(added);
    box.onclick = () => this.zoom(row ? node : node.parent ?? node);
    if (isCut || share < FLAME_MIN_SHARE || (node.isGroup && row)) return added;
    for (const child of node.visibleChildren(this.search, whole)) {
      const below = this.addBox(child, row + 1, left, pixels, added);
      added.below ??= below;
      left += child.bytes / whole;
    }
    return added;
  }

  drawTrail() {
    const way = [];
    for (let node = this.focus.parent; node; node = node.parent) way.unshift(node);
    const steps = way.map(node => [link(this.name(node), () => this.zoom(node)), quiet('›')]);
    if (steps.length > TRAIL_STEPS + 1) steps.splice(1, steps.length - TRAIL_STEPS - 1, [quiet('…'), quiet('›')]);
    find('#flame-trail').replaceChildren(...steps.length ? steps.flat() :
      [quiet(this.inverted.checked ? 'Callers are below.' : 'Callers are above.')]);
    find('#flame-sites').textContent =
        this.focus.frame < 0 ? 'List these sites' : 'List the sites through the top call';
  }

  /** @param {FlameBox} chosen */
  choose(chosen) {
    if (chosen === this.chosen) return;
    this.chosen?.box.classList.remove('chosen');
    this.chosen = chosen;
    chosen.box.classList.add('chosen');
    const {node} = chosen, own = node.bytes - total(node.children(this.search), child => child.bytes);
    find('#flame-detail').replaceChildren(code(this.name(node)),
        `: ${about}${exactSize(node.bytes)}, ${percent(node.bytes, this.focus.bytes)} of the top row` +
        (own && own < node.bytes ? `; ${count(own, 'byte')} of that end here` : ''));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const chosen = this.chosen;
    if (!chosen || event.altKey || event.ctrlKey || event.metaKey) return;
    const row = this.rows[chosen.row], at = row.indexOf(chosen);
    /** @type {Record<string, FlameBox | undefined>} */
    const moves = {ArrowUp: chosen.above, ArrowDown: chosen.below, ArrowLeft: row[at - 1], ArrowRight: row[at + 1]};
    if (event.key in moves) {
      const next = moves[event.key] ?? chosen;
      this.choose(next);
      next.box.scrollIntoView({block: 'nearest'});
    } else if (event.key === 'Enter') {
      this.zoom(chosen.node);
    } else if (event.key === 'Escape') {
      this.zoom(this.focus.parent ?? this.focus);
    } else {
      return;
    }
    event.preventDefault();
  }
}
