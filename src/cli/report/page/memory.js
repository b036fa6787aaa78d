// Where the resident memory is: the ledger, compaction, size classes and the large object heap.

/**
 * The ledger counts only what is in memory, and the verdict counts whole blocks.
 * @param {Record<string, number>} ledger
 */
function untouchedWords(ledger) {
  if (!ledger.untouched) return '';
  const leaked = report.leaks ? report.leaks.definite.bytes + report.leaks.indirect.bytes : 0;
  return `Another ${size(ledger.untouched)} is allocated but untouched, and so is not resident.` +
      (leaked > ledger.leaked ? ` That is why only ${size(ledger.leaked)} of the ${size(leaked)} that leaked counts here.` : '');
}

/** @param {Record<string, number>} ledger */
function drawLedger(ledger) {
  showSection('memory');
  find('#memory h2').textContent = `Memory: ${size(ledger.resident)} resident` +
      (ledger.swapped ? `, counting ${size(ledger.swapped)} in swap` : '');
  dated(find('#memory'));
  for (const {key, label, meaning} of summary.parts) {
    const background = colour(key), bytes = ledger[key];
    find('#ledger-bar').append(styled(element('div', {title: label}), {background, flex: `${bytes}`}));
    find('#ledger').append(element('tr', {},
        element('th', {}, swatch(background), label),
        element('td', {className: 'number'}, size(bytes)),
        element('td', {className: 'number spare quiet'}, count(bytes, 'byte')),
        element('td', {className: 'number'}, percent(bytes, ledger.resident)),
        element('td', {}, key === 'not_heap' && 'stacks' in ledger ? summary.not_heap :
          key === 'leaked' ? `the resident part of ${meaning}${report.leaks?.suppressed.blocks ? ', suppressed or not' : ''}` :
          meaning)));
  }
  find('#untouched').textContent = untouchedWords(ledger);
}

/** @param {Record<string, number>} leftAlone */
function drawCompaction(leftAlone) {
  showSection('compaction');
  find('#compaction h2').textContent = `Compaction: ${summary.compaction.summary}`;
  find('#compaction ul').append(...Object.entries(leftAlone).filter(([, bytes]) => bytes).map(([reason, bytes]) =>
    element('li', {}, `${size(bytes)} left alone: ${summary.compaction.pins[reason]}`)));
}

/** @param {{generations: Amount[]}} owner @param {keyof Amount} unit */
const inAllGenerations = (owner, unit) => total(owner.generations, amount => amount[unit]);

/** @param {SizeClass[]} classes @param {NonNullable<HeapReport['large_heap']>} large */
function drawOccupancy(classes, large) {
  showSection('classes');
  /**
   * How full a class is goes by the pages that hold a block.
   * @param {SizeClass} row
   */
  const fullness = row => inAllGenerations(row, 'bytes') / (inAllGenerations(row, 'bytes') + row.pinned_bytes || 1);
  /** @type {Column<SizeClass>[]} */
  const columns = [
    numberColumn('size', row => row.slot_bytes, number),
    numberColumn('blocks', row => inAllGenerations(row, 'blocks'), number),
    numberColumn('resident', row => row.resident_bytes, size),
    numberColumn('pinned', row => row.pinned_bytes, size),
    numberColumn('full', fullness, share => percent(share, 1)),
  ];
  for (const age of report.leaks ? [0, 1, 2] : [])
    columns.push(numberColumn(`gen ${age}`, row => row.generations[age].bytes, size));
  new Table(find('#class-table')).fill(classes, columns, 2);
  find('#large-heap').textContent = `The large object heap has ${size(inAllGenerations(large, 'bytes'))} in ` +
      `${count(inAllGenerations(large, 'blocks'), 'block')}, ${size(large.resident_bytes)} of it resident, and ` +
      `${size(large.holes.bytes)} in ${count(large.holes.blocks, 'hole')}, ${size(large.resident_hole_bytes)} of it ` +
      `resident. The largest free extent is ${size(large.largest_free_bytes)}.`;
}
