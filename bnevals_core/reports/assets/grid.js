// The grid: a row for each case, a column for each model and arm, and a mark for each sample.
import { go } from './address.js';
import { isFailure, marksAt, run, symbolOf, toneOf } from './data.js';
import { badge, byId, counted, element, enable, onPress } from './dom.js';
import { cellsOf } from './filters.js';

/**
 * @typedef {import('./data.js').Cell} Cell
 * @typedef {import('./data.js').Mark} Mark
 * @typedef {import('./filters.js').Choice} Choice
 */

const PAGE_SIZE = 50;
const MOST_SYMBOLS = 5;
const LONGEST_GIST = 160;
const ROOMY_COLUMNS = run.samples > 3 ? 8 : 12;
const PRINTED_COLUMNS = run.samples > 3 ? 10 : 15;
const OUTCOME_WORDS = { pass: 'passed', mixed: 'passed', fail: 'failed', error: 'in error' };

const grid = byId('grid');
let shownPage = 1;

/** A cell is green or red only if all its samples are. @param {Mark[]} marks */
function cellTone(marks) {
  const tones = new Set(marks.map(toneOf));
  return tones.has('error') ? 'error' : tones.size > 1 ? 'mixed' : [...tones][0];
}

/** The sample to open first: one that the filters chose, and among those one that did not pass. Of two arms that the
 * filters compare, the better shows a pass. @param {Cell} cell @param {Choice} choice */
export function sampleToOpen(cell, { marked, sign, against }) {
  const isBetter = sign * (cell.arm === against ? -1 : 1) > 0;
  const interest = marksAt(cell).map(
    (mark) =>
      (marked?.(mark) ? 4 : 0) +
      (isBetter ? Number(mark.outcome === 'pass') : isFailure(mark) ? 2 : Number(toneOf(mark) !== 'pass')),
  );
  return interest.indexOf(Math.max(...interest));
}

/** The answers in a cell that the filters chose. @param {Cell} cell @param {Choice} choice */
const hitsAt = (cell, { marked, matches }) => (marked && matches?.(cell) ? marksAt(cell).filter(marked) : []);

/** @param {Cell} cell @param {Choice} choice */
function cellView(cell, choice) {
  const marks = marksAt(cell);
  const hits = hitsAt(cell, choice);
  /** @type {(of: Mark[], name: (mark: Mark) => string) => Mark[][]} */
  const alike = (of, name) => [...new Set(of.map(name))].map((its) => of.filter((mark) => name(mark) === its));
  const isCounted = marks.length > MOST_SYMBOLS;
  const groups = isCounted ? alike(marks, (mark) => symbolOf(mark) + hits.includes(mark)) : marks.map((mark) => [mark]);
  const symbols = groups.map(([mark, ...more]) =>
    element(
      'span',
      { class: [toneOf(mark), isCounted && 'count', mark.doubtful && 'doubtful', hits.includes(mark) && 'hit'].filter(Boolean).join(' ') },
      `${isCounted ? more.length + 1 : ''}${symbolOf(mark)}`,
    ),
  );
  const match = choice.matches ? (choice.matches(cell) ? 'match' : 'other') : '';
  const { id } = run.cases[cell.row];
  const [model, arm] = [run.models[cell.model], run.arms[cell.arm]];
  const outcomes = alike(marks, symbolOf)
    .map(([mark, ...more]) => `${more.length + 1} ${OUTCOME_WORDS[toneOf(mark)]}${mark.doubtful ? ' but doubtful' : ''}`)
    .join(', ');
  const label = `${id}, ${model}, ${arm}: ${outcomes}${match === 'match' ? '; matches the filter' : ''}`;
  const button = element(
    'button',
    {
      type: 'button',
      class: `${cellTone(marks)} ${match}`,
      tabindex: '-1',
      title: label,
      'aria-label': label,
      'aria-haspopup': 'dialog',
    },
    symbols,
  );
  button.dataset.cell = `${cell.row} ${cell.model} ${cell.arm}`;
  button.addEventListener('click', () =>
    go({ case: id, model, arm, sample: String(sampleToOpen(cell, choice)) }, 'push'),
  );
  return element('td', { class: cell.arm === choice.arms[0] ? 'first' : '', 'data-name': `${model}, ${arm}` }, button);
}

/** @param {number} row @param {Choice} choice */
function rowView(row, choice) {
  const { id, tier, prompt, groups } = run.cases[row];
  const name = element(
    'th',
    { scope: 'row' },
    element('span', { class: 'id' }, id),
    ' ',
    badge(tier),
    groups.includes('failed-by-all') && badge('all fail', 'bad'),
    element('small', {}, prompt.slice(0, LONGEST_GIST)),
  );
  return element(
    'tr',
    {},
    name,
    cellsOf(row, choice).map((cell) => cellView(cell, choice)),
  );
}

/** A name that may wrap after a colon, a slash or an underscore. @param {string} name */
const breakable = (name) => name.split(/(?<=[:/_])/).flatMap((part) => [part, element('wbr', {})]);

/** @param {number[]} rows @param {Choice} choice */
function gridParts(rows, choice) {
  const { models, arms } = choice;
  const span = String(arms.length);
  const names = models.map((model) =>
    element('th', { scope: 'colgroup', colspan: span, class: 'first' }, breakable(run.models[model])),
  );
  const armNames = models.flatMap(() =>
    arms.map((arm) =>
      element('th', { scope: 'col', class: arm === arms[0] ? 'first' : '' }, element('span', {}, run.arms[arm])),
    ),
  );
  const corner = element('th', { scope: 'col', rowspan: '2', class: 'corner' }, 'Case');
  const crowded = models.length * arms.length > ROOMY_COLUMNS ? 'crowded' : '';
  return [
    element('thead', { class: crowded }, element('tr', {}, corner, names), element('tr', {}, armNames)),
    element(
      'tbody',
      {},
      rows.map((row) => rowView(row, choice)),
    ),
  ];
}

/** Only one page of rows is ever in the document, so the run's size does not slow it.
 * @param {Choice} choice @param {string} page */
export function drawGrid(choice, page) {
  const total = choice.rows.length;
  const pages = Math.max(1, Math.ceil(total / PAGE_SIZE));
  shownPage = Math.min(Math.max(parseInt(page) || 1, 1), pages);
  const start = (shownPage - 1) * PAGE_SIZE;
  const rows = choice.rows.slice(start, start + PAGE_SIZE);
  grid.replaceChildren(...(total ? gridParts(rows, choice) : []));
  const which = pages > 1 ? `Cases ${start + 1} to ${start + rows.length} of ${total}` : counted(total, 'case');
  const hits = choice.marked && choice.rows.flatMap((row) => cellsOf(row, choice).flatMap((cell) => hitsAt(cell, choice)));
  const marked = hits ? `, with ${counted(hits.length, 'answer')} marked` : choice.matches ? ', outlined where they moved' : '';
  byId('count').textContent = total ? which + marked : 'No case matches';
  byId('sideways').textContent =
    `Scroll sideways for ${choice.models.length > 1 ? `all ${choice.models.length} models` : 'every arm'} →`;
  byId('page-number').textContent = `Page ${shownPage} of ${pages}`;
  byId('pages').hidden = pages === 1;
  enable('previous', shownPage > 1);
  enable('next', shownPage < pages);
  fitGrid();
}

const shownButtons = () => [...grid.querySelectorAll('button')].filter((button) => button.offsetParent);

/** Headings can stick to the window only while the grid needs no scrolling of its own. Where it does, and the filters
 * choose cells, only those are listed, or they would be out of sight. */
function fitGrid() {
  const isTooWide = () => grid.offsetWidth > byId('frame').offsetWidth + 1;
  grid.classList.remove('listed');
  grid.classList.toggle('listed', isTooWide() && !!grid.querySelector('.match'));
  if (!shownButtons().some((button) => button.tabIndex === 0)) shownButtons()[0]?.setAttribute('tabindex', '0');
  const tooWide = isTooWide();
  byId('frame').classList.toggle('too-wide', tooWide);
  byId('sideways').hidden = !tooWide;
}

/** The value of `page` at which a row is found. @param {Choice} choice @param {number} row */
export function pageOf(choice, row) {
  const page = Math.floor(choice.rows.indexOf(row) / PAGE_SIZE) + 1;
  return page > 1 ? String(page) : '';
}

/** @param {Cell} cell */
export function focusCell({ row, model, arm }) {
  /** @type {HTMLElement | null} */ (grid.querySelector(`[data-cell="${row} ${model} ${arm}"]`))?.focus();
}

/** Every chosen case, in as many tables as it takes for each to fit the paper. @param {Choice} choice */
export function printedGrid(choice) {
  /** @type {(all: number[], size: number) => number[][]} */
  const inParts = (all, size) => all.flatMap((_, start) => (start % size ? [] : [all.slice(start, start + size)]));
  const modelsAtOnce = Math.max(1, Math.floor(PRINTED_COLUMNS / choice.arms.length));
  return inParts(choice.models, modelsAtOnce).flatMap((models) =>
    inParts(choice.arms, PRINTED_COLUMNS).map((arms) =>
      element('table', { class: 'grid' }, gridParts(choice.rows, { ...choice, models, arms })),
    ),
  );
}

/** @param {number} step */
function turnPage(step) {
  const page = shownPage + step;
  go({ page: page > 1 ? String(page) : '' }, 'push');
  byId('frame').scrollTop = 0;
  byId('sheet').scrollIntoView();
  shownButtons()[0]?.focus({ preventScroll: true });
}

/** The grid is one stop for Tab, and the arrow keys move within it. @param {KeyboardEvent} event */
function moveFocus(event) {
  const buttons = shownButtons();
  const from = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
  const width = grid.matches('.listed') ? 1 : grid.querySelectorAll('tbody tr:first-child button').length;
  const across = from % width;
  const steps = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -width,
    ArrowDown: width,
    Home: -across,
    End: width - 1 - across,
  };
  const step = new Map(Object.entries(steps)).get(event.key);
  if (step === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  buttons[from + step]?.focus();
}

export function startGrid() {
  onPress('previous', () => turnPage(-1));
  onPress('next', () => turnPage(1));
  addEventListener('resize', fitGrid);
  grid.addEventListener('keydown', moveFocus);
  grid.addEventListener('focusin', ({ target }) => {
    grid.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
    /** @type {HTMLElement} */ (target).tabIndex = 0;
  });
}
