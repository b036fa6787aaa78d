// Draws the sections that the report has figures for.

function drawHeader() {
  const {pid, parent_pid, forked, mode, run_seconds} = report.process, command = summary.command.join(' ');
  document.title = `Tenure: ${command}`;
  find('#command').textContent = command;
  find('#process').textContent = `Process ${pid} (${forked ? 'forked ' : ''}child of ${parent_pid}), ` +
      `in ${mode} mode, ${summary.ending} after ${seconds(run_seconds)}.`;
  find('#notes').append(...report.notes.map(note => element('li', {}, note)));
}

/** @param {SiteList} siteList */
function offerFilter(siteList) {
  const button = find('#to-filter');
  button.hidden = false;
  button.onclick = () => siteList.show('', siteList.filter.value);
  addEventListener('keydown', event => {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type === 'search';
    if (event.key !== '/' || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    button.click();
  });
}

/** Returns the list of sites, which other sections link to. */
function drawStacks() {
  /** @type {SiteList} */
  const siteList = new SiteList((key, text) => flame?.show(key, text));
  const flame = measureKeys.length ? new FlameGraph((key, text) => siteList.show(key, text)) : undefined;
  if (!flame) return siteList;
  showSection('sites');
  showSection('flame');
  const draw = findInput('#whole-names').onchange = () => {
    siteList.draw();
    flame.rebuild();
  };
  draw();
  offerFilter(siteList);
  return siteList;
}

function drawPage() {
  drawHeader();
  const siteList = drawStacks();
  drawVerdict(siteList);
  if (report.timeline?.length) {
    showSection('history');
    new Timeline(report.timeline, siteList);
  }
  if (report.ledger) drawLedger(report.ledger);
  const tiles = load('map');
  if (tiles.length) {
    showSection('heap-map');
    new HeapMap(tiles);
  }
  if (report.compaction) drawCompaction(report.compaction.pinned_bytes);
  if (report.size_classes && report.large_heap) drawOccupancy(report.size_classes, report.large_heap);
  if (report.suppressions?.length) drawSuppressions(report.suppressions);
}

drawPage();
