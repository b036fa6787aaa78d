// The table of every site, by kind and by what is on its stacks.

/** Fewer digits than this are more likely part of a name than of a site's ID. */
const MIN_ID_DIGITS = 6;

/** Beside the chosen measure, where there is room. */
const SPARE_MEASURES = ['leaked', 'in_use', 'peak', 'allocated'];

/** @param {number} bytes */
const throughWords = bytes => `and through them ${exactSize(bytes)} more`;

/**
 * The stack with most of a measure, of those that a search admits.
 * @param {number} site @param {string} key @param {Search} [search]
 */
function largestStack(site, key, search) {
  const bytes = byStack(`${key}-bytes`);
  /** @param {number} stack */
  const rank = stack => search && !search.admits(stack) ? -1 : bytes[stack];
  let stack = stackSites.indexOf(site), stacks = 0;
  for (let each = stack; each >= 0; each = stackSites.indexOf(site, each + 1), stacks++)
    if (rank(each) > rank(stack)) stack = each;
  return {call: stackCalls[stack], stacks};
}

/**
 * All of a site's figures.
 * @param {number} site
 */
function siteFacts(site) {
  const facts = element('dl', {className: 'facts'});
  /** @param {string} term @param {string} words */
  const add = (term, words) => facts.append(element('dt', {}, term), element('dd', {}, words));
  add('site', sites[site][0]);
  for (const key of measureKeys) {
    if (MEASURES[key].parts || !bySite(presence(key))[site]) continue;
    const bytes = bySite(`${key}-bytes`)[site], blocks = bySite(`${key}-blocks`)[site];
    add(MEASURES[key].label, key === 'pinned' || key === 'mapped' ? count(bytes, 'byte') : amountWords({bytes, blocks}));
  }
  const ages = [0, 1, 2].map(age => bySite(`generation${age}-bytes`)[site]);
  if (report.leaks && ages.some(Boolean))
    add('by generation', `${size(ages[0])} in 0 (newest), ${size(ages[1])} in 1, ${size(ages[2])} in 2 (oldest)`);
  return facts;
}

class SiteList {
  /** @param {(key: string, text: string) => void} showInFlame */
  constructor(showInFlame) {
    this.showInFlame = showInFlame;
    /** @type {Table<number>} */ this.table = new Table(find('#site-table'));
    this.measure = new Choices('#site-measures', [['', 'all sites'], ...measureLabels], () => this.draw());
    this.measure.key = mainMeasure === 'leaked' ? rootLeaks : mainMeasure;
    this.filter = findInput('#filter');
    this.filter.oninput = () => this.draw();
  }

  /** @param {string} key @param {string} text */
  show(key, text) {
    this.measure.key = key;
    this.filter.value = text;
    this.draw();
    find('#sites').scrollIntoView();
    this.filter.focus({preventScroll: true});
  }

  /**
   * A site's name, which leads to its row.
   * @param {number} site @param {string} key
   */
  link(site, key) {
    return link(code(frameLabel(sites[site][1], false)), () => {
      this.show(key && bySite(presence(key))[site] ? key : '', '');
      const heading = this.table.reveal(site).querySelector('summary');
      heading?.click();
      heading?.focus();
    });
  }

  /**
   * The name that some sites share, which leads to their rows.
   * @param {number[]} group @param {string} key
   */
  linkToAll(group, key) {
    if (group.length === 1) return this.link(group[0], key);
    const [, headline] = sites[group[0]];
    return link(code(frameLabel(headline, false)), () => this.show(key, frameLabel(headline)));
  }

  /** @param {string[]} ids @param {string} name for a site that has no row @param {string} key */
  linkById(ids, name, key) {
    const group = ids.flatMap(id => siteWithId(id) ?? []);
    return group.length ? this.linkToAll(group, key) : code(name);
  }

  /** @param {Search} search */
  matching(search) {
    const chosen = this.measure.key, found = new Uint8Array(sites.length);
    const present = chosen ? byStack(presence(chosen)) : undefined;
    for (let stack = 0; stack < stackSites.length; stack++)
      if ((!present || present[stack]) && search.admits(stack)) found[stackSites[stack]] = 1;
    // An ID names one site, whichever kind is chosen.
    const mayBeId = search.text.length >= MIN_ID_DIGITS;
    return [...sites.keys()].filter(site => found[site] || (mayBeId && sites[site][0].startsWith(search.text)));
  }

  draw() {
    const search = new Search(this.filter.value), rows = this.matching(search);
    const key = this.measure.key || mainMeasure, {label} = MEASURES[key];
    const bytes = bySite(`${key}-bytes`), blocks = bySite(`${key}-blocks`);
    const sum = total(rows, site => bytes[site]), weigh = weigher(key);
    const most = rows.reduce((best, site) => Math.max(best, weigh(site)), 1);
    find('#site-count').textContent =
        `${number(rows.length)} of ${count(sites.length, 'site')}, with ${about}${exactSize(sum)} ${label}`;
    const isWhole = showsWhole();
    /** @param {number} site */
    const share = site => styled(element('div', {className: 'share'}), {width: `${100 * weigh(site) / most}%`});
    /** @param {string} other @returns {Column<number>} */
    const spareColumn = other =>
      numberColumn(MEASURES[other].label, site => bySite(`${other}-bytes`)[site], size, 'spare');
    this.table.fill(rows, [
      {heading: 'site', style: 'text', value: site => frameLabel(sites[site][1], isWhole),
       show: site => this.nameCell(site, key, search)},
      {heading: label, value: weigh, show: site => [size(bytes[site]), share(site)]},
      numberColumn('bytes', site => bytes[site], number),
      ...key === 'pinned' || key === 'mapped' ? [] : [numberColumn('blocks', site => blocks[site], number, 'spare')],
      ...SPARE_MEASURES.filter(other => other !== key && measureKeys.includes(other)).map(spareColumn),
    ], 1);
  }

  /**
   * Shows why the row matches, if its name does not.
   * @param {number} site @param {string} key @param {Search} search
   */
  nameCell(site, key, search) {
    const [id, headline] = sites[site];
    const {call, stacks} = largestStack(site, key, search), frames = framesOf(call);
    const match = frames.find(frame => search.frames[frame]);
    const caller = frames.slice(frames.indexOf(headline) + 1).find(frame => !codeFrames[frame].isStandard);
    /** @param {string} words @param {string} text */
    const line = (words, text) => element('span', {className: 'aside quiet'}, words, code(...marked(text, search.text)));
    /** @type {Child[]} */
    const label = [code(...marked(frameLabel(headline), search.text))];
    if (search.text && match === undefined) label.push(line('site ', id));
    else if (match !== undefined && !search.frames[headline]) label.push(line('through ', frameLabel(match)));
    else if (caller !== undefined) label.push(line('from ', frameLabel(caller)));
    const held = bySite('held-bytes')[site];
    if (held) label.push(element('span', {className: 'aside'}, throughWords(held)));
    return disclosure(label, () => this.details(site, key, call, stacks, search));
  }

  /** @param {number} site @param {string} key @param {number} call @param {number} stacks @param {Search} search */
  details(site, key, call, stacks, search) {
    const [, headline, allocator, path] = sites[site];
    return [
      call ? stackList(allocator, call, headline, search) : '',
      stacks > 1 ? quiet(`The largest ${search.text ? 'match among' : 'of'} ${number(stacks)} stacks that ` +
                         `agree in their first ${count(summary.depth, 'frame')}.`) : '',
      path ? pathList(path, (id, name) => this.linkById([id], name, 'reachable')) : '',
      siteFacts(site),
      link('Show in the flame graph', () => this.showInFlame(key, frameLabel(headline))),
    ];
  }
}
