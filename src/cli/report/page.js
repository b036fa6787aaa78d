// Draws the report. Names come from the audited program, so they only ever become text nodes.
'use strict';

const MAP_ROWS = 12;
const FLAME_ROW_HEIGHT = 20;
const TIMELINE_HUES = [208, 38, 140, 280, 0, 175, 320, 75];
const FLAME_MIN_SHARE = 0.001;

const byId = id => document.getElementById(id);
const page = JSON.parse(byId('data').textContent);
const report = page.report;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

const number = value => value.toLocaleString('en-US');
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
const percent = (part, whole) => `${whole ? Math.round(Math.min(100, 100 * part / whole)) : 0}%`;
const total = (items, measure) => items.reduce((sum, item) => sum + measure(item), 0);
const colour = key => getComputedStyle(document.body).getPropertyValue(`--${key}`);
const fileName = path => path.slice(path.lastIndexOf('/') + 1);

function size(bytes) {
  let unit = 0;
  for (; bytes >= 1024; unit++) bytes /= 1024;
  return unit ? `${bytes.toFixed(1)} ${' KMGTPE'[unit]}iB` : `${bytes} B`;
}

function drawHeader() {
  const process = report.process;
  document.title = `Tenure: ${process.command.join(' ')}`;
  byId('command').textContent = process.command.join(' ');
  byId('process').textContent = `Process ${process.pid}, in ${process.mode} mode, ` +
      `${page.ending} after ${process.run_seconds.toFixed(2)} s.`;
  const verdicts = report.check_collect ? [`Collect mode: ${report.check_collect.verdict}`] : [];
  byId('notes').append(...[...verdicts, ...report.notes].map(note => element('li', {}, note)));
}

function drawLeaks() {
  const labels = {definite: 'definitely lost', indirect: 'indirectly lost', possible: 'possibly lost',
                  reachable: 'still reachable', suppressed: 'suppressed'};
  for (const [kind, {bytes, blocks}] of Object.entries(report.leaks ?? {})) {
    if (kind === 'suppressed' && !blocks) continue;
    const isBad = blocks && (kind === 'definite' || kind === 'indirect');
    byId('leaks').append(element('div', {className: isBad ? 'bad' : ''}, labels[kind],
        element('strong', {}, size(bytes)), `${count(bytes, 'byte')} in ${count(blocks, 'block')}`));
  }
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(byId('timeline').namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// The sites that were largest at any time, each with a colour.
function timelineSites() {
  const largest = new Map();
  for (const site of report.timeline.flatMap(point => point.sites))
    if (!(largest.get(site.id)?.bytes >= site.bytes)) largest.set(site.id, site);
  return [...largest.values()].sort((a, b) => b.bytes - a.bytes).slice(0, TIMELINE_HUES.length)
      .map((site, rank) => ({...site, fill: `hsl(${TIMELINE_HUES[rank]} 60% 55%)`}));
}

function drawHistory() {
  const {peak, allocated, temporary, mapped, reclaimed, timeline} = report;
  byId('history').hidden = false;
  byId('peak').textContent = `Peak: ${size(peak.bytes)} after ${peak.seconds.toFixed(2)} s`;
  byId('churn').textContent = `${size(allocated.bytes)} was allocated in ` +
      `${count(allocated.blocks, 'block')}, of which ${percent(temporary.blocks, allocated.blocks)} ` +
      'were temporary.' + (mapped ? ` The program itself has ${size(mapped.bytes)} mapped.` : '') +
      (reclaimed.blocks ? ` The collector has reclaimed ${size(reclaimed.bytes)}.` : '');
  const sites = timelineSites();
  const width = 1 / timeline.length;
  timeline.forEach((point, index) => {
    const bar = (below, bytes, fill) => shape('rect', {x: index * width, width, fill,
        y: 1 - (below + bytes) / (peak.bytes || 1), height: bytes / (peak.bytes || 1)});
    const lines = [`${size(point.bytes)} at ${point.seconds.toFixed(3)} s`,
                   ...point.sites.map(site => `${size(site.bytes)} from ${site.name}`)];
    const column = shape('g', {'shape-rendering': 'crispEdges'}, shape('title', {}, lines.join('\n')),
        bar(0, point.bytes, colour('not_heap')));
    let below = 0;
    for (const {id, fill} of sites) {
      const bytes = point.sites.find(site => site.id === id)?.bytes ?? 0;
      if (bytes) column.append(bar(below, bytes, fill));
      below += bytes;
    }
    byId('timeline').append(column);
  });
  byId('timeline-axis').append(element('span', {}, '0 s'),
      element('span', {}, `${report.process.run_seconds.toFixed(2)} s`));
  for (const {name, bytes, fill} of sites) {
    byId('timeline-sites').append(element('tr', {},
        element('td', {}, styled(element('span', {className: 'swatch'}), {background: fill}), name),
        element('td', {className: 'number'}, `up to ${size(bytes)}`)));
  }
}

function drawLedger() {
  const ledger = report.ledger;
  byId('resident').textContent = `Memory: ${size(ledger.resident)} resident`;
  for (const {key, label, meaning} of page.parts) {
    const background = colour(key);
    byId('ledger-bar').append(styled(element('div', {title: label}), {background, flex: ledger[key]}));
    byId('ledger').append(element('tr', {},
        element('td', {}, styled(element('span', {className: 'swatch'}), {background}), label),
        element('td', {className: 'number'}, size(ledger[key])),
        element('td', {className: 'number'}, percent(ledger[key], ledger.resident)),
        element('td', {}, key === 'not_heap' && 'stacks' in ledger ? page.not_heap : meaning)));
  }
}

function drawCompaction() {
  const section = byId('compaction');
  section.hidden = false;
  section.querySelector('h2').textContent = `Compaction: ${page.compaction.summary}`;
  for (const [reason, bytes] of Object.entries(report.compaction.pinned_bytes)) {
    if (!bytes) continue;
    section.querySelector('table').append(element('tr', {},
        element('td', {className: 'number'}, size(bytes)),
        element('td', {}, `left alone: ${page.compaction.pins[reason]}`)));
  }
}

// The tiles make one strip, as long as their resident bytes, which is wrapped into rows.
function drawMap() {
  const canvas = byId('map');
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext('2d');
  const rowHeight = canvas.height / MAP_ROWS;
  const bytesPerRow = total(page.map, tile => tile.resident) / MAP_ROWS;
  const colours = Object.fromEntries(page.parts.map(({key}) => [key, colour(key)]));
  const ends = [];
  let start = 0;
  for (const tile of page.map) {
    const end = start + tile.resident / bytesPerRow;
    for (let row = Math.floor(start); row < end; row++) {
      const left = Math.round(Math.max(start - row, 0) * canvas.width);
      const right = Math.round(Math.min(end - row, 1) * canvas.width);
      let bottom = (row + 1) * rowHeight;
      for (const key of ['live', 'leaked', 'rounding', 'pinned', 'releasable']) {
        const height = (rowHeight - 2) * tile[key] / tile.resident;
        context.fillStyle = colours[key];
        context.fillRect(left, bottom -= height, right - left, height);
      }
    }
    ends.push(start = end);
  }
  canvas.onmousemove = event => {
    const place = Math.floor(event.offsetY / canvas.clientHeight * MAP_ROWS) +
        event.offsetX / canvas.clientWidth;
    const tile = page.map[ends.findIndex(end => place < end)];
    if (!tile) return;
    byId('map-detail').textContent = `At +${size(tile.offset)}, ${tile.what}: ` +
        ['resident', 'live', 'leaked', 'pinned'].map(key => `${size(tile[key])} ${key}`).join(', ');
  };
}

// Calls to one function from one caller become one node, whichever lines they are on.
function flameTree(measure) {
  const newNode = (name, parent) => ({name, parent, bytes: 0, children: new Map()});
  const root = newNode(`all ${measure} bytes`, null);
  const nodes = new Map([[0, root]]);
  for (const call of page.flame) {
    let node = nodes.get(call.caller) ?? root;
    if (!call.frame) root.bytes = call[measure];
    for (const name of call.names) {
      if (!node.children.has(name)) node.children.set(name, newNode(name, node));
      node = node.children.get(name);
      node.bytes += call[measure];
    }
    nodes.set(call.frame, node);
  }
  return root;
}

function drawFlame(focus, hue) {
  const boxes = [];
  let rows = 0;
  const addBox = (node, row, left, share) => {
    const shade = total([...node.name], letter => letter.charCodeAt(0));
    const box = element('button', {title: `${node.name}: ${size(node.bytes)}`}, node.name);
    box.onclick = () => drawFlame(node, hue);
    boxes.push(styled(box, {top: `${row * FLAME_ROW_HEIGHT}px`, left: `${100 * left}%`,
        width: `${100 * share}%`, background: `hsl(${hue + shade % 21 - 10} 75% ${68 + shade % 13}%)`}));
    rows = Math.max(rows, row + 1);
  };
  const addCallees = (node, row, left) => {
    for (const child of [...node.children.values()].sort((a, b) => b.bytes - a.bytes)) {
      const share = child.bytes / focus.bytes;
      if (!(share >= FLAME_MIN_SHARE)) break;
      addBox(child, row, left, share);
      addCallees(child, row + 1, left);
      left += share;
    }
  };
  const callers = [];
  for (let node = focus; node; node = node.parent) callers.unshift(node);
  callers.forEach((node, row) => addBox(node, row, 0, 1));
  addCallees(focus, callers.length, 0);
  styled(byId('flame'), {height: `${rows * FLAME_ROW_HEIGHT}px`}).replaceChildren(...boxes);
}

// What a reader most likely came to see.
function mainMeasure() {
  if (page.peak_leads && report.peak) return 'peak';
  const {live, leaked, pinned} = report.ledger ?? {};
  if (page.fragmented && pinned > Math.max(live, leaked)) return 'pinned';
  return page.flame[0]?.leaked ? 'leaked' : 'live';
}

function drawMeasures() {
  const hues = {live: 208, leaked: 0, pinned: 38, peak: 280, allocated: 140, temporary: 75, mapped: 175,
                reclaimed: 320};
  const isOffered = measure => page.flame[0]?.[measure] || measure === mainMeasure() ||
      (report.ledger && measure in report.ledger);
  const buttons = Object.entries(hues).filter(([measure]) => isOffered(measure)).map(([measure, hue]) => {
    const button = element('button', {}, measure);
    button.onclick = () => {
      for (const other of buttons) other.setAttribute('aria-pressed', other === button);
      drawFlame(flameTree(measure), hue);
    };
    byId('measures').append(button, ' ');
    return button;
  });
  buttons.find(button => button.textContent === mainMeasure()).click();
}

// A column has a heading, a value to sort by, and a function that shows that value.
function drawTable(table, items, columns, firstHeading) {
  const className = column => column.isText ? '' : 'number';
  const rows = items.map(item => Object.assign(element('tr', {}, ...columns.map(column =>
      element('td', {className: className(column)}, column.show(column.value(item), item)))), {item}));
  const body = element('tbody', {});
  const headings = columns.map(column => {
    const heading = element('th', {className: className(column)}, element('button', {}, column.heading));
    heading.onclick = () => {
      const order = heading.getAttribute('aria-sort');
      const ascends = order ? order === 'descending' : column.isText;
      for (const other of headings) other.removeAttribute('aria-sort');
      heading.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
      const value = row => column.value(row.item);
      rows.sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (ascends ? 1 : -1));
      body.replaceChildren(...rows);
    };
    return heading;
  });
  table.append(element('thead', {}, element('tr', {}, ...headings)), body);
  headings.find(heading => heading.textContent === firstHeading).click();
  return rows;
}

function frameText(frame) {
  const address = frame.module ? `${fileName(frame.module)}+${frame.offset}` : frame.offset;
  const place = frame.file && frame.line ? `${frame.file}:${frame.line}` : address;
  return (frame.function ? `${frame.function} (${place})` : address) + (frame.inlined ? ' [inlined]' : '');
}

function siteDetails(name, site) {
  const lines = [`site ${site.id}`, `at ${site.allocator}`, ...site.stack.map(f => `by ${frameText(f)}`)];
  if (site.hidden.blocks) lines.push(`${size(site.hidden.bytes)} was unreachable, and freed later`);
  if (site.reachable?.blocks) lines.push(`generations 0, 1 and 2: ${site.generation_bytes.map(size).join(', ')}`);
  if (site.path) {
    lines.push(`kept alive by ${site.path.root}`);
    for (const step of site.path.steps) {
      if (step.omitted_blocks) lines.push(`  -> ${count(step.omitted_blocks, 'more block')}`);
      lines.push(`  -> ${count(step.blocks, 'block')} from ${step.name}`);
    }
  }
  return element('details', {}, element('summary', {}, name), element('pre', {}, lines.join('\n')));
}

function drawSites() {
  const kinds = report.leaks ? ['definite', 'indirect', 'possible', 'reachable'] : ['in_use'];
  const uses = ['peak', 'allocated', 'temporary', 'mapped', 'reclaimed']
      .filter(use => report[use]?.blocks || use === mainMeasure());
  const column = key => ({heading: key.replace('_', ' '), value: site => site[key].bytes, show: size});
  const rows = drawTable(byId('sites'), report.sites, [
    {heading: 'site', value: site => site.name, show: siteDetails, isText: true},
    ...kinds.map(column),
    {heading: 'blocks', value: site => total(kinds, kind => site[kind].blocks), show: number},
    ...report.ledger ? [{heading: 'pinned', value: site => site.pinned_bytes, show: size}] : [],
    ...uses.map(column),
  ], {live: report.leaks ? 'reachable' : 'in use', leaked: 'definite'}[mainMeasure()] ?? mainMeasure());
  const filter = byId('filter');
  filter.oninput = () => {
    const wanted = filter.value.toLowerCase();
    for (const row of rows) row.hidden = !row.firstChild.textContent.toLowerCase().includes(wanted);
    byId('site-count').textContent =
        `${number(rows.filter(row => !row.hidden).length)} of ${count(page.site_count, 'site')}`;
  };
  filter.oninput();
}

function drawOccupancy() {
  const used = (owner, key) => total(owner.generations, amount => amount[key]);
  const fullness = row => used(row, 'bytes') / (used(row, 'bytes') + row.pinned_bytes || 1);
  drawTable(byId('classes'), report.size_classes, [
    {heading: 'size', value: row => row.slot_bytes, show: number},
    {heading: 'blocks', value: row => used(row, 'blocks'), show: number},
    {heading: 'resident', value: row => row.resident_bytes, show: size},
    {heading: 'pinned', value: row => row.pinned_bytes, show: size},
    {heading: 'full', value: fullness, show: share => percent(share, 1)},
    ...[0, 1, 2].map(age => ({heading: `gen ${age}`, value: row => row.generations[age].bytes, show: size})),
  ], 'resident');
  const large = report.large_heap;
  byId('large-heap').textContent = `Large object heap: ${size(used(large, 'bytes'))} in ` +
      `${count(used(large, 'blocks'), 'block')}, and ${size(large.holes.bytes)} in ` +
      `${count(large.holes.blocks, 'hole')}. The largest free extent is ${size(large.largest_free_bytes)}.`;
}

drawHeader();
if (report.in_use) {
  document.querySelector('main').hidden = false;
  for (const section of document.querySelectorAll('.needs-stacks')) section.hidden = !report.sites.length;
  for (const section of document.querySelectorAll('.needs-ledger')) section.hidden = !report.ledger;
  drawLeaks();
  if (report.peak) drawHistory();
  drawMeasures();
  drawSites();
}
if (report.ledger) {
  drawLedger();
  if (report.compaction) drawCompaction();
  drawOccupancy();
  drawMap();
  addEventListener('resize', drawMap);
}
