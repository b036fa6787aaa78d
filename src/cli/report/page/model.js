// The page's data, and sums and searches over it. types.d.ts explains frames, calls and stacks.

/** @param {string} name */
const parseData = name => JSON.parse(document.getElementById(`data-${name}`)?.textContent ?? 'null');

/** @type {<Name extends keyof PageData>(name: Name) => PageData[Name]} */
const load = parseData;

const report = load('report'), summary = load('summary');
const sites = load('sites'), stackCalls = load('stack-calls'), stackSites = load('stack-sites');
const callers = load('call-callers'), callFrames = load('call-frames');
const codeFrames = load('frames').map(([name, wholeName, location, directory, isInlined, isStandard]) =>
  ({name, wholeName: wholeName ?? name, location, directory, isInlined, isStandard}));

/** Sites' figures are estimates if stacks were sampled. */
const about = report.process.sample_bytes ? 'about ' : '';

/**
 * What sites can be listed by, and flame graphs drawn in.
 * @type {Record<string, {label: string, hue: number, parts?: string[]}>}
 */
const MEASURES = {
  leaked: {label: 'leaked', hue: 0, parts: ['definite', 'indirect']},
  definite: {label: 'definitely lost', hue: 0},
  indirect: {label: 'indirectly lost', hue: 12},
  possible: {label: 'possibly lost', hue: 24},
  reachable: {label: 'still reachable', hue: 208},
  hidden: {label: 'hidden from the collector', hue: 340},
  reclaimed: {label: 'reclaimed', hue: 320},
  in_use: {label: 'in use', hue: 208},
  peak: {label: 'at the peak', hue: 265},
  allocated: {label: 'allocated', hue: 140},
  temporary: {label: 'temporary', hue: 90},
  mapped: {label: 'mapped', hue: 175},
  pinned: {label: 'pinned', hue: 32},
};

/** @template T @param {T[]} items @param {(item: T) => string} keyOf @returns {T[][]} */
function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return [...groups.values()];
}

/** @template T @param {(key: string) => T} compute @returns {(key: string) => T} */
function remembered(compute) {
  const known = new Map();
  return key => known.get(key) ?? known.set(key, compute(key)).get(key);
}

/**
 * A figure such as "peak-bytes", for each stack.
 * @type {(name: string) => Float64Array}
 */
const byStack = remembered(name => {
  const [key, unit] = name.split('-'), sums = new Float64Array(stackCalls.length);
  const parts = MEASURES[key]?.parts;
  if (!parts) sums.set(parseData(name) ?? []);
  for (const part of parts ?? []) byStack(`${part}-${unit}`).forEach((value, stack) => sums[stack] += value);
  return sums;
});

/** The same for each site. */
const bySite = remembered(name => {
  const sums = new Float64Array(sites.length);
  byStack(name).forEach((value, stack) => sums[stackSites[stack]] += value);
  return sums;
});

/**
 * A block of no bytes can still be lost.
 * @param {string} key
 */
const presence = key => key === 'pinned' ? 'pinned-bytes' : `${key}-blocks`;

/** The measures that some site has. */
const measureKeys = Object.keys(MEASURES).filter(key => (MEASURES[key].parts ?? [key])
    .some(part => document.getElementById(`data-${presence(part)}`)));

/** @type {[string, string][]} */
const measureLabels = measureKeys.map(key => [key, MEASURES[key].label]);

/** The leaks to fix first. */
const rootLeaks = measureKeys.includes('definite') ? 'definite' : 'leaked';

/** What a reader most likely came to see. */
const mainMeasure = [
  'hidden', {leaks: 'leaked', memory: 'pinned', peak: 'peak', mapped: 'mapped', reclaimed: 'reclaimed'}[summary.topic],
  'peak', 'in_use', ...measureKeys,
].find(key => measureKeys.includes(key)) ?? 'in_use';

/**
 * What sites are ranked by. As in valgrind, a definite leak is as large as all that is lost through it.
 * @param {string} key @returns {(site: number) => number}
 */
function weigher(key) {
  const bytes = bySite(`${key}-bytes`);
  if (key !== 'definite') return site => bytes[site];
  const held = bySite('held-bytes');
  return site => bytes[site] + held[site];
}

/** @param {string} key */
function sitesWith(key) {
  const present = bySite(presence(key));
  return [...sites.keys()].filter(site => present[site]);
}

/** @type {Map<string, number> | undefined} */
let siteIndexes;

/** @param {string} id */
const siteWithId = id => (siteIndexes ??= new Map(sites.map(([each], site) => [each, site]))).get(id);

/** Whether names keep their template arguments, paths their directories, and stacks every frame. */
const showsWhole = () => findInput('#whole-names').checked;

/** @param {number} frame */
function frameLabel(frame, isWhole = showsWhole()) {
  const {name, wholeName, location, directory} = codeFrames[frame];
  if (isWhole) return location ? `${wholeName} (${directory}${location})` : wholeName;
  return location ? `${name} (${location})` : name;
}

const wholeLabel = remembered(frame => frameLabel(+frame, true));

/**
 * One line of code is often many sites, which differ only in their callers.
 * @param {number} site
 */
const siteName = site => wholeLabel(`${sites[site][1]}`);

/**
 * A stack's frames, innermost first.
 * @param {number} call
 */
function framesOf(call) {
  const frames = [];
  do {
    let frame = callFrames[call];
    do frames.push(frame); while (codeFrames[frame++].isInlined);
  } while ((call = callers[call]));
  return frames;
}

/** Looks for some text in every frame of every stack, as those frames are shown. */
class Search {
  /** @param {string} text */
  constructor(text) {
    const isWhole = showsWhole();
    this.text = text.trim().toLowerCase();
    this.frames = Uint8Array.from(codeFrames, (_, frame) =>
      this.text ? +frameLabel(frame, isWhole).toLowerCase().includes(this.text) : 0);
    const places = this.frames.slice();
    for (let frame = places.length; frame--;)
      if (codeFrames[frame].isInlined) places[frame] |= places[frame + 1];
    this.calls = new Uint8Array(callers.length);
    for (let call = 1; this.text && call < callers.length; call++)
      this.calls[call] = places[callFrames[call]] | this.calls[callers[call]];
    this.calls[0] = places[0];
  }

  /** @param {number} stack */
  admits(stack) { return !this.text || this.calls[stackCalls[stack]] > 0; }
}
