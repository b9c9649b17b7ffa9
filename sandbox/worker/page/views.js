// The pages that assertions look at: the rendered HTML, and a mounted template as actions change it.
import { checkOutputSize } from '../limits.js';
import { openRealm } from '../realms.js';
import { parseInDiv, parseRendered, withoutHidden } from './parse.js';
import { SelectablePage } from './select.js';
import { serialize } from './serialize.js';

/** @typedef {import('../realm/scope.js').Data} Data */
/** @typedef {import('../realm/scope.js').Note} Note */
/** @typedef {{markup: () => string, page: () => SelectablePage}} View */

/** @template T @param {() => T} make @returns {() => T} */
function once(make) {
  /** @type {T | undefined} */
  let value;
  return () => (value ??= make());
}

/** @param {string} html @returns {View} */
export const renderedView = (html) => ({
  markup: once(() => withoutHidden(html)),
  page: once(() => new SelectablePage(parseRendered(html))),
});

/** A template mounted in a realm of its own. */
export class LivePage {
  #realm = openRealm('hydrate');
  /** innerHTML after mounting and after each action. @type {string[]} */
  dom = [];
  /** @type {Note[]} */
  notes = [];
  /** @type {View[]} */
  #views = [];

  get mounted() {
    return this.#views[0];
  }

  get current() {
    return this.#views[this.#views.length - 1];
  }

  /** @param {string} template @param {Data} data */
  mount(template, data) {
    this.#change({ kind: 'Mount', tree: parseInDiv(template), data });
  }

  /**
   * @param {{kind: string, selector?: string}} action
   * @returns {boolean} Whether it found its target.
   */
  act(action) {
    const target = action.selector === undefined ? null : this.current.page().placeOf(action.selector);
    if (target === undefined) this.dom.push(this.dom[this.dom.length - 1]);
    else this.#change({ ...action, target });
    return target !== undefined;
  }

  /** @param {{kind: string, signal?: string}} reading */
  read(reading) {
    const value = this.#realm(reading);
    checkOutputSize(JSON.stringify(value));
    return value;
  }

  /** @param {object} message */
  #change(message) {
    const { snapshot, notes } = this.#realm(message);
    const html = serialize(snapshot, true);
    checkOutputSize(html);
    this.dom.push(html);
    this.notes.push(...notes);
    const view = { markup: once(() => serialize(snapshot, false)), page: once(() => new SelectablePage(snapshot)) };
    this.#views = [this.mounted ?? view, view];
  }
}
