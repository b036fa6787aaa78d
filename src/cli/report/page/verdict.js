// What the run comes to, in words, with the code to blame. What matters most comes first.

const CULPRITS = 3;

/** Less memory than this is nobody's problem. */
const NOTABLE_BYTES = 1 << 20;

/** @param {string} id @param {string} tone @param {string} heading @param {Child[]} content */
const card = (id, tone, heading, ...content) =>
  element('article', {id: `verdict-${id}`, className: tone}, element('h2', {}, heading), ...content);

/** @param {SiteList} siteList @param {string} key */
function culprits(siteList, key) {
  const weigh = weigher(key), bytes = bySite(`${key}-bytes`);
  const ranked = groupedBy(sitesWith(key), siteName)
      .map(group => ({group, own: total(group, site => bytes[site]), weight: total(group, weigh)}))
      .sort((a, b) => b.weight - a.weight);
  const list = element('ul', {className: 'culprits'}, ...ranked.slice(0, CULPRITS).map(({group, own, weight}) =>
    element('li', {}, element('strong', {className: 'number'}, size(own)),
        element('div', {}, siteList.linkToAll(group, key), group.length > 1 ? quiet(` in ${count(group.length, 'site')}`) : '',
            weight > own ? element('div', {}, throughWords(weight - own)) : ''))));
  const rest = ranked.slice(CULPRITS);
  if (rest.length) {
    list.append(element('li', {}, element('span', {className: 'number quiet'}, size(total(rest, each => each.own))),
        link(count(total(rest, each => each.group.length), 'more site'), () => siteList.show(key, ''))));
  }
  return list;
}

function misuseCard() {
  if (!report.misuse) return;
  const {call, freed, allocated, allocator, advice} = summary.misuse;
  return card('misuse', 'alarm', capitalised(report.misuse.description), stackList(report.misuse.call, call),
      ...freed ? [element('h3', {}, 'The block was first freed'), stackList('free or realloc', freed), advice ?? ''] : [],
      ...allocated ? [element('h3', {}, 'The block was allocated'), stackList(allocator, allocated)] : [],
      paragraph(quiet('That cut the program short, so it may not really leak what is listed below.')));
}

/** @param {SiteList} siteList */
function collectCard(siteList) {
  if (!report.check_collect) return;
  const {verdict, hidden, checks} = report.check_collect;
  if (!hidden.blocks) return card('collect', checks ? 'good' : 'doubtful', 'Collect mode', paragraph(verdict));
  return card('collect', 'alarm', 'Collect mode is UNSAFE for this program',
      paragraph(verdict.replace(/^UNSAFE\. /, '')), culprits(siteList, 'hidden'));
}

function baselineCard() {
  const baseline = load('baseline');
  if (!baseline) return;
  const grown = load('grown'), list = element('div', {});
  if (grown.length) {
    /** @type {Column<Grown>[]} */
    const columns = [
      {heading: 'site', style: 'text', value: each => frameLabel(each.headline), show: each =>
        disclosure([code(frameLabel(each.headline))], () => [stackList(each.allocator, each.call, each.headline)])},
      {heading: 'then', value: each => each.old.bytes, show: each => each.old.blocks ? amountWords(each.old) : 'new', style: 'spare'},
      {heading: 'now', value: each => each.new.bytes, show: each => amountWords(each.new), style: 'spare'},
      numberColumn('growth', each => each.new.bytes - each.old.bytes, bytes => count(bytes, 'byte')),
    ];
    new Table(list).fill(grown, columns, 3);
  }
  return card('baseline', baseline.is_worse ? 'alarm' : 'good', `Against the baseline: ${baseline.verdict}`,
      paragraph(`${amountWords(baseline.old)} then, ${amountWords(baseline.new)} now.`), list);
}

/** @param {SiteList} siteList @param {Amount} inUse */
function leakCard(siteList, inUse) {
  const {leaks} = report;
  if (!leaks) {
    return card('leaks', '', `${size(inUse.bytes)} is in use; leaks were not looked for`,
        paragraph(`${amountWords(inUse)}, of which any may be lost.`), culprits(siteList, 'in_use'));
  }
  const bytes = leaks.definite.bytes + leaks.indirect.bytes, blocks = leaks.definite.blocks + leaks.indirect.blocks;
  const kinds = Object.entries(leaks).filter(([kind, amount]) => kind !== 'suppressed' || amount.blocks);
  const table = element('table', {}, ...kinds.map(([kind, amount]) => element('tr', {},
      element('td', {}, measureKeys.includes(kind) ? link(MEASURES[kind].label, () => siteList.show(kind, '')) :
        quiet(MEASURES[kind]?.label ?? kind)),
      element('td', {}, amountWords(amount)))));
  if (blocks)
    return card('leaks', 'bad', `${size(bytes)} leaked, in ${count(blocks, 'block')}`, culprits(siteList, rootLeaks), paragraph(table));
  if (leaks.possible.blocks) {
    return card('leaks', 'doubtful', `Nothing is definitely lost, but ${size(leaks.possible.bytes)} possibly is`,
        paragraph('Only pointers into the middle of those blocks are left.'), culprits(siteList, 'possible'), paragraph(table));
  }
  const heading = report.reclaimed?.blocks ? 'No leak is waiting to be reclaimed' :
      leaks.suppressed.blocks ? 'Nothing leaked that is not suppressed' : 'Nothing leaked';
  return card('leaks', 'good', heading, paragraph(table));
}

/** @param {SiteList} siteList */
function reclaimedCard(siteList) {
  if (!report.reclaimed?.blocks) return;
  return card('reclaimed', 'bad', `The collector reclaimed about ${size(report.reclaimed.bytes)} that the program lost`,
      paragraph(`About ${amountWords(report.reclaimed)}.`), culprits(siteList, 'reclaimed'));
}

/** @param {SiteList} siteList @param {Amount} inUse */
function peakCard(siteList, inUse) {
  const {peak} = report;
  if (!peak) return;
  const isEstimate = peak.error_bytes === null, {cause} = report.process;
  const moment = cause === 'inspect' ? 'is in use now' :
      cause === 'memory_limit' ? 'was in use near the limit' : 'was in use at the end';
  return card('peak', '', `The heap peaked at ${isEstimate ? 'about ' : ''}${size(peak.bytes)} after ${seconds(peak.seconds)}`,
      paragraph(amountWords(peak) + (peak.error_bytes ? `, give or take ${size(peak.error_bytes)}` : '') +
          `. ${size(inUse.bytes)} ${moment}.`),
      culprits(siteList, 'peak'));
}

/** @param {SiteList} siteList */
function reachableCard(siteList) {
  const reachable = report.leaks?.reachable;
  if (!reachable || reachable.bytes < NOTABLE_BYTES) return;
  return card('reachable', '', `${size(reachable.bytes)} is still reachable`,
      paragraph('The program could still free it.'), culprits(siteList, 'reachable'));
}

/** @param {SiteList} siteList */
function churnCard(siteList) {
  const {allocated, temporary} = report;
  if (!allocated?.blocks || !temporary) return;
  return card('allocated', '', `${size(allocated.bytes)} was allocated in all`,
      paragraph(`${amountWords(allocated)}. ${percent(temporary.blocks, allocated.blocks)} of those were temporary: ` +
          'freed before their thread allocated another.'), culprits(siteList, 'allocated'));
}

/** @param {SiteList} siteList */
function mappedCard(siteList) {
  if (!report.mapped || report.mapped.bytes < NOTABLE_BYTES) return;
  return card('mapped', '', `The program itself has ${size(report.mapped.bytes)} mapped`,
      paragraph('That is outside the heap, and need not all be resident.'), culprits(siteList, 'mapped'));
}

/** @param {SiteList} siteList */
function pinnedCard(siteList) {
  if (!report.ledger) return;
  const {live, leaked, pinned, releasable, resident} = report.ledger;
  const share = `${percent(pinned, resident)} of the ${size(resident)} that is resident`;
  if (!summary.fragmented) {
    return card('memory', 'good', 'Fragmentation is slight', paragraph(`${size(pinned)} of free memory is pinned: ${share}.` +
        (releasable < NOTABLE_BYTES ? '' : ` Another ${size(releasable)} is wholly free pages, not yet given back.`)));
  }
  return card('memory', 'doubtful', `${size(live + leaked)} of scattered blocks pin ${size(pinned)} of free memory`,
      paragraph(`That is ${share}. A page can be given back only when every block on it is free.`),
      culprits(siteList, 'pinned'));
}

/** @param {SiteList} siteList */
function drawVerdict(siteList) {
  const inUse = report.in_use;
  const topics = inUse ? [dated(leakCard(siteList, inUse)), reclaimedCard(siteList), peakCard(siteList, inUse),
                          mappedCard(siteList), dated(pinnedCard(siteList)), dated(reachableCard(siteList)),
                          churnCard(siteList)] :
                         [card('none', 'alarm', 'The heap could not be examined')];
  /** @param {HTMLElement} each */
  const urgency = each => each.className === 'alarm' ? 2 : each.id === `verdict-${summary.topic}` ? 1 : 0;
  const cards = [misuseCard(), ...topics, baselineCard(), collectCard(siteList)].flatMap(each => each ?? []);
  find('#verdict').append(...cards.sort((a, b) => urgency(b) - urgency(a)));
}

/** @param {Suppression[]} suppressions */
function drawSuppressions(suppressions) {
  showSection('suppressions');
  const used = suppressions.filter(each => each.matches), indirect = summary.suppressed_indirectly;
  /** @type {Column<Suppression>[]} */
  const columns = [
    {heading: 'name', style: 'text', value: each => each.name, show: each => code(`${each.name} (${each.file}:${each.line})`)},
    numberColumn('matches', each => each.matches, number),
    numberColumn('blocks', each => each.blocks, number),
    numberColumn('bytes', each => each.bytes, number),
  ];
  if (used.length) new Table(find('#suppressions > div')).fill(used, columns, 3);
  find('#suppressions > p').textContent =
      (indirect.blocks ? `${amountWords(indirect)} were lost only through those blocks. ` : '') +
      (used.length < suppressions.length ? `${count(suppressions.length - used.length, 'suppression')} matched nothing.` : '');
}
