// Numbers as a reader wants them, in the same forms as words.c.
'use strict';

const digits = new Intl.NumberFormat('en-US');

/** @param {number} value */
const number = value => digits.format(value);

/** @param {number} value @param {string} noun */
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

/** @param {Amount} amount */
const amountWords = ({bytes, blocks}) => `${count(bytes, 'byte')} in ${count(blocks, 'block')}`;

/** @param {number} value */
const seconds = value => `${value.toFixed(value < 1 ? 3 : 2)}\u00a0s`;

/** @param {string} text */
const capitalised = text => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const share = whole ? Math.min(100, 100 * part / whole) : 0;
  return share && share < 0.5 ? '<1%' : `${Math.round(share)}%`;
}

/** @param {number} bytes */
function size(bytes) {
  let unit = 0;
  for (; bytes >= 1024; unit++) bytes /= 1024;
  return unit ? `${bytes.toFixed(1)} ${' KMGTPE'[unit]}iB` : `${Math.round(bytes)} B`;
}

/** @param {number} bytes */
const exactSize = bytes => count(bytes, 'byte') + (bytes < 1024 ? '' : ` (${size(bytes)})`);

/** @template T @param {readonly T[]} items @param {(item: T) => number} measure */
const total = (items, measure) => items.reduce((sum, item) => sum + measure(item), 0);
