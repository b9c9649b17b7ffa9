// Which cases and cells the filters choose, and the boxes that set them.
import { FILTER_NAMES, currentState, go, meantBy, without } from './address.js';
import { isFailure, marksAt, run } from './data.js';
import { byId, onPress } from './dom.js';

/**
 * @typedef {import('./address.js').State} State
 * @typedef {import('./data.js').Cell} Cell
 * @typedef {import('./data.js').Mark} Mark
 * @typedef {{ label: string, group?: string, mark?: (mark: Mark) => boolean, sign?: number, against?: number }} View
 *   It tests cases by their group, answers by their mark, or cases by how they moved from the arm `against`.
 * @typedef {{ rows: number[], models: number[], arms: number[], matches: ((cell: Cell) => boolean) | null,
 *   marked: ((mark: Mark) => boolean) | null, sign: number, against: number | undefined, unknown: string[] }} Choice
 *   `matches` is null if the filters choose no cells, and `marked` if they choose no answers. `unknown` has the values
 *   that this run lacks, which are ignored.
 */

/** Means of equal shares can differ by rounding. */
const TIE = 1e-12;

/** NaN if nothing was scored. @param {Cell} cell */
function shareAt(cell) {
  const scored = marksAt(cell).filter(({ outcome }) => outcome !== 'error');
  return scored.filter(({ outcome }) => outcome === 'pass').length / scored.length;
}

/**
 * The cells that moved this way, in the cases that did so over all these models. That is how the figures count them.
 * @param {number} sign @param {number} against @param {number[]} models @returns {(cell: Cell) => boolean}
 */
function moved(sign, against, models) {
  /** @param {Cell} cell */
  const change = (cell) => sign * (shareAt(cell) - shareAt({ ...cell, arm: against })) || 0;
  return (cell) =>
    !run.controls.includes(cell.arm) &&
    change(cell) > TIE &&
    models.reduce((sum, model) => sum + change({ ...cell, model }), 0) > TIE;
}

/** @param {number} against @param {string} ending @returns {Record<string, View>} */
const movedFrom = (against, ending) => ({
  [`better${ending}`]: { label: `Better than ${run.arms[against]}`, sign: 1, against },
  [`worse${ending}`]: { label: `Worse than ${run.arms[against]}`, sign: -1, against },
});

/** @type {Map<string, View>} */
const views = new Map(
  Object.entries({
    failures: { label: 'Any failure', mark: isFailure },
    ...(run.arms.length > run.controls.length + 1 && movedFrom(run.baseline, '')),
    ...Object.assign({}, ...run.controls.map((control) => movedFrom(control, `:${run.arms[control]}`))),
    missed: { label: 'Failed, though the validator accepted it', mark: (/** @type {Mark} */ mark) => mark.missed },
    drift: { label: 'Drift', mark: (/** @type {Mark} */ mark) => mark.drift.length > 0 },
    errors: { label: 'Errors', mark: (/** @type {Mark} */ mark) => mark.outcome === 'error' },
    doubtful: { label: 'Doubtful', mark: (/** @type {Mark} */ mark) => mark.doubtful },
    'failed-by-all': { label: 'Every model fails', group: 'failed-by-all' },
    'passed-by-all': { label: 'Every model passes', group: 'passed-by-all' },
    flaky: { label: 'Flaky', group: 'flaky' },
    'separate-nothing': { label: 'Separates nothing', group: 'separate-nothing' },
  }),
);
for (const stage of Object.keys(run.stages)) {
  views.set(stage, { label: `Failed at ${stage}`, mark: (mark) => mark.outcome === stage });
}

/** @param {View} view */
const isUseful = ({ mark, group }) =>
  mark ? run.kinds.some(mark) : !group || run.cases.some((one) => one.groups.includes(group));

/** @param {string[]} values */
const sortedOnce = (values) => [...new Set(values)].sort();

/** What each box offers. @type {Record<string, string[]>} */
const offers = {
  show: [...views].filter(([, view]) => isUseful(view)).map(([name]) => name),
  mistake: sortedOnce(run.kinds.flatMap((mark) => mark.mistakes)),
  tier: sortedOnce(run.cases.map((one) => one.tier)),
  tag: sortedOnce(run.cases.flatMap((one) => one.tags)),
  'only-model': run.models,
  'only-arm': run.arms,
};

/** @type {string[] | undefined} */
let searchable;

/** The rows that hold every word. @param {string} search */
function searched(search) {
  const words = search.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...run.cases.keys()];
  if (!words.length) return rows;
  const texts = (searchable ??= run.cases.map((one) =>
    [one.id, ...one.tags, one.prompt, one.given].join(' ').normalize().toLowerCase(),
  ));
  return rows.filter((row) => words.every((word) => texts[row].includes(word)));
}

/** @type {(row: number, among: Pick<Choice, 'models' | 'arms'>) => Cell[]} */
export const cellsOf = (row, { models, arms }) => models.flatMap((model) => arms.map((arm) => ({ row, model, arm })));

/** `given`, with each filter as its box spells it, or empty if the box lacks it. @type {(given: State) => State} */
const offered = (given) => ({
  ...given,
  ...Object.fromEntries(Object.entries(offers).map(([name, values]) => [name, meantBy(given[name], values) ?? ''])),
});

/** @param {State} given @returns {Choice} */
export function choose(given) {
  const state = offered(given);
  const unknown = FILTER_NAMES.filter((name) => given[name] && !state[name]).map(
    (name) => `${name.replace('only-', '')} ${given[name]}`,
  );
  const view = views.get(state.show);
  /** @type {(names: string[], only: string) => number[]} */
  const kept = (names, only) => (only ? [names.indexOf(only)] : [...names.keys()]);
  const models = kept(run.models, state['only-model']);
  const chosenArms = kept(run.arms, state['only-arm']);
  const { sign = 0, against } = view ?? {};
  // An arm means little without the one that it is measured against.
  const arms = [...new Set([against ?? run.baseline, ...chosenArms])].sort((a, b) => a - b);

  /** @type {Choice['marked']} */
  const marked =
    view?.mark || state.mistake
      ? (mark) => (view?.mark?.(mark) ?? true) && (!state.mistake || mark.mistakes.includes(state.mistake))
      : null;
  const hasMoved = against === undefined ? null : moved(sign, against, models);
  /** @type {Choice['matches']} */
  const matches =
    marked || hasMoved
      ? (cell) => chosenArms.includes(cell.arm) && marksAt(cell).some(marked ?? Boolean) && (hasMoved?.(cell) ?? true)
      : null;

  const rows = searched(state.search).filter((row) => {
    const { tier, tags, groups } = run.cases[row];
    if ((state.tier && tier !== state.tier) || (state.tag && !tags.includes(state.tag))) return false;
    if (view?.group && !groups.includes(view.group)) return false;
    return !matches || cellsOf(row, { models, arms }).some(matches);
  });
  return { rows, models, arms, matches, marked, sign, against, unknown };
}

/** @param {string} name */
const box = (name) => /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(name));

/** Makes the boxes agree with the address. @param {State} state */
export function showFilters(state) {
  const values = offered(state);
  for (const name of FILTER_NAMES) if (box(name).value !== values[name]) box(name).value = values[name];
  byId('clear').hidden = !FILTER_NAMES.some((name) => state[name]);
}

/** The filters in words, for a printed page. */
export const filtersInWords = () =>
  FILTER_NAMES.filter((name) => box(name).value)
    .map((name) => [name, box(name).value])
    .map(([name, value]) => (name === 'show' ? views.get(value)?.label : `${name.replace('-', ' ')} ${value}`))
    .join('; ');

export function startFilters() {
  for (const [name, values] of Object.entries(offers)) {
    const options = values.map((value) => new Option(name === 'show' ? views.get(value)?.label : value, value));
    box(name).append(new Option(name === 'show' ? 'All cases' : 'All', ''), ...options);
    /** @type {HTMLElement} */ (box(name).parentElement).hidden =
      values.length < (['show', 'mistake', 'tag'].includes(name) ? 1 : 2);
  }
  for (const name of FILTER_NAMES) {
    box(name).addEventListener(name === 'search' ? 'input' : 'change', () => {
      // One search is one step for Back, however many keys it took.
      const how = name === 'search' && currentState().search ? 'replace' : 'push';
      go({ [name]: box(name).value, page: '' }, how);
    });
  }
  onPress('clear', () => {
    go(without([...FILTER_NAMES, 'page']), 'push');
    byId('show').focus();
  });
}
