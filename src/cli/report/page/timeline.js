// The heap's use over time. dygraphs puts labels in the page as markup, so it is given no names.

const SITE_COLOURS = ['#3b82c4', '#f0a73a', '#4fae6d', '#9a6fd0', '#d6566a', '#35b3b0', '#c97fb2', '#a3ad3c'];
const OTHER_COLOUR = '#98a1ab', MAPPED_COLOUR = '#b5651d';

/** @param {Point} point @param {string} name */
const bytesAt = (point, name) => total(point.sites, site => site.name === name ? site.bytes : 0);

/**
 * The names of sites, each with the IDs that have it here, and how many sites have it in all.
 * The largest at any time comes first.
 * @param {Point[]} points
 */
function rankedNames(points) {
  const namesakes = new Map(groupedBy([...sites.keys()], siteName).map(group => [siteName(group[0]), group.length]));
  return groupedBy(points.flatMap(point => point.sites), site => site.name).map(group => {
    const [{id, name}] = group, site = siteWithId(id);
    return {name, ids: [...new Set(group.map(each => each.id))],
            siteCount: site === undefined ? 1 : namesakes.get(siteName(site)) ?? 1,
            most: Math.max(...points.map(point => bytesAt(point, name)))};
  }).sort((a, b) => b.most - a.most);
}

class Timeline {
  /** @param {Point[]} points @param {SiteList} siteList */
  constructor(points, siteList) {
    this.points = points;
    this.siteList = siteList;
    this.names = rankedNames(points);
    this.coloured = this.names.slice(0, SITE_COLOURS.length);
    this.slider = findInput('#moment');
    this.slider.max = `${points.length - 1}`;
    this.slider.oninput = () => this.choose(this.slider.valueAsNumber);
    this.mapped = findInput('#show-mapped');
    this.mapped.checked = summary.topic === 'mapped';
    this.mapped.onchange = () => this.chart?.updateOptions({visibility: this.visibility()});
    find('#history label').hidden = !points.some(point => point.mapped_bytes);
    this.peak = points.reduce((best, point, at) => point.bytes > points[best].bytes ? at : best, 0);
    this.chart = typeof Dygraph === 'undefined' ? undefined : this.drawChart();
    find('#credit').hidden = find('#timeline').hidden = !this.chart;
    if (!this.chart) find('#history .quiet').textContent = 'This tenure was built without dygraphs, ' +
        'so there is no chart. The slider gives the highest use in each interval.';
    this.choose(this.peak);
  }

  /**
   * The end of an interval.
   * @param {number} at
   */
  end(at) {
    const {seconds: start} = this.points[at], step = this.points[1]?.seconds ?? report.process.run_seconds;
    return this.points[at + 1]?.seconds ?? start + step;
  }

  visibility() { return [this.mapped.checked, ...this.coloured.map(() => true), true]; }

  drawChart() {
    // Each series is the sum of those before it, which are painted over it.
    const rows = this.points.map(point => {
      let below = 0;
      const sums = this.coloured.map(({name}) => below += bytesAt(point, name));
      return [point.seconds, point.mapped_bytes, ...sums, Math.max(point.bytes, below)];
    });
    rows.push([this.end(rows.length - 1), ...rows[rows.length - 1].slice(1)]);
    return new Dygraph(find('#timeline'), rows, {
      labels: ['seconds', 'mapped', ...this.coloured.map((_, rank) => `site ${rank}`), 'heap'],
      colors: [MAPPED_COLOUR, ...SITE_COLOURS.slice(0, this.coloured.length), OTHER_COLOUR],
      series: {mapped: {fillGraph: false, strokeWidth: 2, strokePattern: [6, 3]}},
      visibility: this.visibility(),
      stepPlot: true, fillGraph: true, fillAlpha: 1, strokeWidth: 0, includeZero: true,
      legend: 'never', highlightCircleSize: 0, gridLineColor: '#8886', axisLineColor: '#888',
      axes: {
        x: {drawGrid: false, axisLabelFormatter: (/** @type {number} */ x) => `${+x.toPrecision(6)} s`},
        y: {labelsKMG2: true, axisLabelWidth: 62, axisLabelFormatter: size},
      },
      highlightCallback: (/** @type {Event} */ _, /** @type {number} */ x) => {
        const at = this.points.findIndex(point => point.seconds === x);
        if (at >= 0) this.choose(at);
      },
      underlayCallback: this.shadeChosen.bind(this),
    });
  }

  /** @param {CanvasRenderingContext2D} context @param {{y: number, h: number}} area @param {Dygraph} chart */
  shadeChosen(context, area, chart) {
    const at = this.slider.valueAsNumber, left = chart.toDomXCoord(this.points[at].seconds);
    context.fillStyle = '#8885';
    context.fillRect(left, area.y, Math.max(2, chart.toDomXCoord(this.end(at)) - left), area.h);
  }

  /** @param {number} at */
  choose(at) {
    const point = this.points[at];
    this.slider.valueAsNumber = at;
    this.chart?.updateOptions({});
    find('#moment-words').textContent = this.slider.ariaValueText =
        `${at === this.peak ? 'The peak, from' : 'From'} ${seconds(point.seconds)}: ${about}${exactSize(point.bytes)}` +
        (point.mapped_bytes ? `, and ${size(point.mapped_bytes)} mapped` : '');
    const rest = Math.max(0, point.bytes - total(point.sites, site => site.bytes));
    /** @param {string} fill @param {Child} name @param {string} figure */
    const item = (fill, name, figure) => element('li', {}, swatch(fill), name, element('span', {className: 'number'}, figure));
    const listed = this.names.filter(({name}, rank) => rank < SITE_COLOURS.length || bytesAt(point, name));
    const legend = find('#moment-sites');
    legend.replaceChildren(...listed.map(({ids, name, siteCount}, rank) => {
      // Other sites of the same name may be among the rest.
      const known = point.sites.filter(site => site.name === name).length;
      return item(SITE_COLOURS[rank] ?? OTHER_COLOUR, this.siteList.linkById(ids, name, at === this.peak ? 'peak' : ''),
          known ? `${rest && known < siteCount ? '≥ ' : ''}${size(bytesAt(point, name))}` : '–');
    }), item(OTHER_COLOUR, 'all other sites', size(rest)));
    // What is below must not jump back and forth as the pointer moves.
    legend.style.minHeight = `${legend.offsetHeight}px`;
  }
}
