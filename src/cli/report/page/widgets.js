// The parts that sections are built of. Names come from the audited program, so they only ever
// become text nodes.

const PAGE_ROWS = 15;

/** @param {string} selector */
const find = selector => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} selector */
const findInput = selector => /** @type {HTMLInputElement} */ (find(selector));

/** @param {string} key */
const colour = key => getComputedStyle(document.body).getPropertyValue(`--${key}`);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {Child[]} children
 */
function element(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties).append(...children);
  return node;
}

/** @param {HTMLElement} node @param {Partial<CSSStyleDeclaration>} style */
function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

/** @param {Child[]} children */
const paragraph = (...children) => element('p', {}, ...children);

/** @param {Child[]} children */
const code = (...children) => element('code', {}, ...children);

/** @param {Child[]} children */
const quiet = (...children) => element('span', {className: 'quiet'}, ...children);

/** @param {string} background */
const swatch = background => styled(element('span', {className: 'swatch'}), {background});

/** @param {Child} label @param {() => void} onclick */
const link = (label, onclick) => element('button', {className: 'link', onclick}, label);

/** @param {string} id */
function showSection(id) {
  find(`#${id}`).hidden = false;
  document.querySelector(`nav [href="#${id}"]`)?.removeAttribute('hidden');
}

/**
 * Says so in the heading of a part whose figures are from a snapshot taken before the end.
 * @param {HTMLElement | undefined} part
 */
function dated(part) {
  const when = report.process.examined_seconds;
  if (when) part?.querySelector('h2')?.append(`, after ${seconds(when)}`);
  return part;
}

/** @param {string} text @param {string} wanted in lower case @returns {Child[]} */
function marked(text, wanted) {
  const start = wanted ? text.toLowerCase().indexOf(wanted) : -1, end = start + wanted.length;
  if (start < 0) return [text];
  return [text.slice(0, start), element('mark', {}, text.slice(start, end)), text.slice(end)];
}

/** One of several keys. The group is one stop for Tab. */
class Choices {
  /** @param {string} selector @param {[string, string][]} labels @param {() => void} onchange */
  constructor(selector, labels, onchange) {
    this.inputs = labels.map(([value, label]) => {
      const input = element('input', {type: 'radio', name: selector, value, onchange});
      find(selector).append(element('label', {}, input, label));
      return input;
    });
  }

  get key() { return (this.inputs.find(input => input.checked) ?? this.inputs[0]).value; }

  set key(key) { (this.inputs.find(input => input.value === key) ?? this.inputs[0]).checked = true; }
}

/**
 * A table that sorts all of its rows, and draws only a page of them.
 * @template Row
 */
class Table {
  /** @param {HTMLElement} container */
  constructor(container) {
    /** @type {Row[]} */ this.rows = [];
    /** @type {Column<Row>[]} */ this.columns = [];
    this.head = element('tr', {});
    this.body = element('tbody', {});
    this.page = element('input', {type: 'number', min: '1', ariaLabel: 'Page'});
    this.page.onchange = () => this.turnTo(this.page.valueAsNumber || 1);
    this.pageCount = quiet();
    /** @param {string} label @param {number} step */
    const turner = (label, step) =>
      element('button', {onclick: () => this.turnTo(this.page.valueAsNumber + step)}, label);
    this.back = turner('Previous', -1);
    this.on = turner('Next', 1);
    this.pager = element('p', {className: 'pager'}, this.back, this.on, 'Page', this.page, this.pageCount);
    const table = element('table', {}, element('thead', {}, this.head), this.body);
    container.append(element('div', {className: 'scrolls'}, table), this.pager);
  }

  /** @param {Row[]} rows @param {Column<Row>[]} columns @param {number} sortedBy a column's index */
  fill(rows, columns, sortedBy) {
    this.rows = rows;
    this.columns = columns;
    this.head.replaceChildren(...columns.map((column, index) =>
      this.cell('th', column, link(column.heading, () => this.sort(index)))));
    this.sort(sortedBy);
  }

  /** @param {'th' | 'td'} tag @param {Column<Row>} column @param {Child | Child[]} content */
  cell(tag, {style}, content) {
    return element(tag, {className: style === 'text' ? style : `number ${style ?? ''}`}, ...[content].flat());
  }

  /**
   * Sorting by the same column again turns the order round.
   * @param {number} index
   */
  sort(index) {
    const column = this.columns[index], heading = this.head.children[index];
    const order = heading.getAttribute('aria-sort');
    const sign = (order ? order === 'descending' : column.style === 'text') ? 1 : -1;
    for (const other of this.head.children) other.removeAttribute('aria-sort');
    heading.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
    this.rows = this.rows.map(row => ({row, value: column.value(row)}))
        .sort((a, b) => a.value < b.value ? -sign : a.value > b.value ? sign : 0).map(({row}) => row);
    this.turnTo(1);
  }

  /** @param {number} wanted */
  turnTo(wanted) {
    const last = Math.max(1, Math.ceil(this.rows.length / PAGE_ROWS));
    const page = this.page.valueAsNumber = Math.max(1, Math.min(Math.floor(wanted), last));
    this.page.max = `${last}`;
    this.pageCount.textContent = `of ${number(last)}`;
    this.pager.hidden = last === 1;
    this.back.disabled = page === 1;
    this.on.disabled = page === last;
    this.body.replaceChildren(...this.rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS).map(row =>
      element('tr', {}, ...this.columns.map(column => this.cell('td', column, column.show(row))))));
  }

  /**
   * Turns to a row's page, and returns its element.
   * @param {Row} row
   */
  reveal(row) {
    const index = Math.max(0, this.rows.indexOf(row));
    this.turnTo(1 + index / PAGE_ROWS);
    return this.body.children[index % PAGE_ROWS];
  }
}

/**
 * @template Row
 * @param {string} heading @param {(row: Row) => number} value @param {(value: number) => string} words
 * @param {'spare'} [style] @returns {Column<Row>}
 */
const numberColumn = (heading, value, words, style) =>
  ({heading, value, style, show: row => words(value(row))});
