// The heap's resident memory as one strip, in address order, wrapped into rows.

const MAP_MAX_ROWS = 16, MAP_ROW_PIXELS = 22;

/** A small heap should look small. */
const MAP_MIN_ROW_BYTES = 1 << 20;

class HeapMap {
  /** @param {Tile[]} tiles */
  constructor(tiles) {
    this.tiles = tiles;
    this.canvas = /** @type {HTMLCanvasElement} */ (find('#map'));
    this.chosen = -1;
    let resident = 0;
    /** Where each tile starts in the strip, and where the last ends. */
    this.starts = [0, ...tiles.map(tile => resident += tile.bytes.resident ?? 0)];
    this.rowBytes = MAP_MIN_ROW_BYTES;
    while (this.rowBytes * MAP_MAX_ROWS < resident) this.rowBytes *= 2;
    this.canvas.style.height = `${Math.ceil(resident / this.rowBytes) * MAP_ROW_PIXELS}px`;
    this.parts = [...summary.parts, {key: 'unknown', label: 'rounding or releasable'}]
        .map(({key, label}) => ({key, label, fill: colour(key), bytes: total(tiles, tile => tile.bytes[key] ?? 0)}))
        .filter(part => part.bytes);
    find('#map-scale').textContent = `The heap's ${size(resident)} of resident pages in address order, ` +
        `${size(this.rowBytes)} to a row.`;
    find('#map-detail').textContent = 'Point at an arena or a block, or use the arrow keys, to see what it holds.';
    find('#map-legend').append(...this.parts.map(({fill, label, bytes}) =>
      element('li', {}, swatch(fill), `${label} ${size(bytes)}`)));
    this.canvas.onmousemove = ({offsetX, offsetY}) => this.choose(this.tileAt(
        (Math.floor(offsetY / MAP_ROW_PIXELS) + offsetX / this.canvas.clientWidth) * this.rowBytes));
    this.canvas.onfocus = () => this.choose(Math.max(0, this.chosen));
    this.canvas.onkeydown = event => this.press(event);
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  /** @param {number} place in the strip */
  tileAt(place) { return this.starts.findIndex(start => start > place) - 1; }

  /**
   * The left edge, row and width of each piece of a tile.
   * @param {number} tile
   */
  *pieces(tile) {
    const start = this.starts[tile] / this.rowBytes, end = this.starts[tile + 1] / this.rowBytes;
    for (let row = Math.floor(start); row < end; row++) {
      const left = Math.round(Math.max(start - row, 0) * this.canvas.width);
      yield [left, row, Math.round(Math.min(end - row, 1) * this.canvas.width) - left];
    }
  }

  paint() {
    const {canvas} = this, context = canvas.getContext('2d');
    if (!context) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const step = MAP_ROW_PIXELS * devicePixelRatio, height = step - 2 * devicePixelRatio;
    this.tiles.forEach(({bytes}, tile) => {
      for (const [left, row, width] of this.pieces(tile)) {
        let bottom = row * step + height;
        for (const {key, fill} of this.parts) {
          const part = height * (bytes[key] ?? 0) / (bytes.resident ?? 1);
          context.fillStyle = fill;
          context.fillRect(left, bottom -= part, width > 8 ? width - 1 : width, part);
        }
      }
    });
    context.strokeStyle = colour('ink');
    context.lineWidth = 2 * devicePixelRatio;
    if (this.chosen < 0) return;
    for (const [left, row, width] of this.pieces(this.chosen)) context.strokeRect(left, row * step + 1, width, height - 1);
  }

  /** @param {number} chosen */
  choose(chosen) {
    const tile = this.tiles[chosen];
    if (!tile || chosen === this.chosen) return;
    this.chosen = chosen;
    this.paint();
    find('#map-detail').textContent = `At +${size(tile.offset)}, ${tile.what}: ` +
        this.parts.filter(({key}) => tile.bytes[key]).map(({key, label}) => `${size(tile.bytes[key] ?? 0)} ${label}`).join(', ');
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {chosen, starts, rowBytes} = this;
    /** @type {Record<string, number>} */
    const moves = {
      ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: this.tiles.length - 1,
      ArrowUp: this.tileAt(starts[chosen] - rowBytes),
      ArrowDown: Math.max(chosen + 1, this.tileAt(starts[chosen] + rowBytes)),
    };
    if (!(event.key in moves) || event.altKey) return;
    this.choose(moves[event.key]);
    event.preventDefault();
  }
}
