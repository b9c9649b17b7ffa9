// The page's state lives in its address and nowhere else, so a link, a reload and Back all show the same view.

/** @typedef {Record<string, string>} State A name that is not in the address is empty. */

export const ANSWER_NAMES = ['case', 'model', 'arm', 'sample', 'vs-model', 'vs-arm', 'vs-sample'];
export const FILTER_NAMES = ['search', 'show', 'mistake', 'tier', 'tag', 'only-model', 'only-arm'];
const STATE_NAMES = [...ANSWER_NAMES, ...FILTER_NAMES, 'page', 'at'];

/** @type {(names: string[]) => State} */
export const without = (names) => Object.fromEntries(names.map((name) => [name, '']));

/** @returns {State} */
export function currentState(hash = location.hash) {
  const given = new URLSearchParams(hash.slice(1));
  const state = Object.fromEntries(STATE_NAMES.map((name) => [name, given.get(name) ?? '']));
  if (!hash.includes('=')) state.at = hash.slice(1);
  if (!state.case) {
    state['only-model'] ||= state.model;
    state['only-arm'] ||= state.arm;
    Object.assign(state, without(ANSWER_NAMES));
  }
  return state;
}

/**
 * The one of `names` that an address means. Someone who types a plus may not know that it stands for a space there,
 * and the tables, from which links are made, write a run of spaces as one.
 * @param {string} given @param {string[]} names
 */
export const meantBy = (given, names) =>
  names.find((name) => name === given) ??
  names.find((name) => [name.replaceAll('+', ' '), name.trim().replace(/\s+/g, ' ')].includes(given));

/** @param {State} state */
function hashOf(state) {
  const names = STATE_NAMES.filter((name) => state[name]);
  if (names.join() === 'at') return `#${state.at}`;
  const encoded = (/** @type {string} */ name) =>
    encodeURIComponent(state[name]).replace(/%3A|%2F/g, decodeURIComponent);
  return `#${names.map((name) => `${name}=${encoded(name)}`).join('&')}`;
}

/**
 * Changes the state, as a new entry in the history or in place of the current one.
 * @param {State} changes
 * @param {'push' | 'replace'} how
 */
export function go(changes, how) {
  const before = currentState();
  /** @type {State} */
  const after = { ...before, at: '', ...changes };
  // The reader has left the section that the address names, so Back must not go to its heading.
  if (before.at && !after.at) history.replaceState(history.state, '', hashOf({ ...before, at: '' }));
  if (how === 'replace') history.replaceState(history.state, '', hashOf(after));
  else history.pushState({ opensAnswer: !before.case && !!after.case }, '', hashOf(after));
  dispatchEvent(new Event('statechange'));
}

/** From now on, closing the answer stays at its case, and does not go back to where it was opened. */
export const forgetOpener = () => history.replaceState({}, '');

/** Back closes an answer, so closing one goes back, unless that would leave the page.
 * @param {string} page Of the grid, where the answer's case is. */
export function closeAnswer(page) {
  if (history.state?.opensAnswer) history.back();
  else go({ ...without(ANSWER_NAMES), page }, 'replace');
}
