// The fast path: pages with no browser, for what is on the shim's list.
import { Gap, NeedsBrowser } from '../limits.js';
import { LivePage } from '../live-page.js';
import { openRealm } from '../realms.js';
import { parseInDiv, parseRendered } from '../tree/parse.js';
import { readSelector } from '../tree/selectors.js';
import { beyondShim, beyondShimWhenChanged, beyondShimWhenClicked, beyondShimWhenMounted, beyondShimWhenRendered } from './list.js';
import { SelectableTree } from './select.js';

/** @import { Change, Dom, Request } from '../protocol.js' */

/** @param {string | undefined} beyond */
function decline(beyond) {
  if (beyond) throw new NeedsBrowser(beyond);
}

/** @param {SelectableTree} tree @param {Request} request */
function selectorOf(tree, { selector }) {
  const css = /** @type {string} */ (selector);
  const asksState = readSelector(css).pseudos.some((name) => name === 'checked' || name === 'disabled');
  const hasOtherState = asksState && tree.matches('select, option, fieldset[disabled], [type=radio]').length;
  // A class is spelt with `~=` too.
  if (hasOtherState || (tree.hasOtherSpaces && readSelector(css).css.includes('~='))) decline(`the selector ${JSON.stringify(css)}`);
  return css;
}

/** @param {SelectableTree} tree @param {Request} request */
const select = (tree, request) => tree.describe(selectorOf(tree, request), request.visible ?? true);

class ShimPage extends LivePage {
  #template;
  #data;
  #realm = /** @type {import('../realms.js').Realm} */ (() => {});
  /** @type {Change['snapshot']} */
  #snapshot = [];
  /** @type {SelectableTree | undefined} */
  #searched;

  /** @param {string} template @param {import('../realm/scope.js').Data} data */
  constructor(template, data) {
    super(template);
    this.#template = template;
    this.#data = data;
  }

  get #tree() {
    return (this.#searched ??= new SelectableTree(this.#snapshot));
  }

  /** @param {object} message @returns {Change} */
  #change(message) {
    this.#searched = undefined;
    let change;
    try {
      change = this.#realm(message);
    } catch (error) {
      throw error instanceof Gap ? new NeedsBrowser(String(error.cause)) : error;
    }
    this.#snapshot = change.snapshot;
    this.notes.push(...change.notes);
    decline(beyondShimWhenChanged(this.#snapshot));
    return change;
  }

  async open() {
    const nodes = parseInDiv(this.#template);
    decline(beyondShimWhenMounted(this.#template, nodes, this.#data.handlers ?? []));
    this.#realm = openRealm('shim');
    return this.#change({ kind: 'Mount', nodes, data: this.#data });
  }

  /** @param {Request} request */
  async read(request) {
    return request.kind === 'Select' ? select(this.#tree, request) : this.#realm(request);
  }

  /** @param {Request} request */
  async act(request) {
    const target = request.selector ? this.#tree.target(selectorOf(this.#tree, request)) : undefined;
    // Of several matches, an action passes over one that is covered.
    if (request.kind === 'Click' || target?.hasRivals) decline(beyondShimWhenClicked(this.#snapshot));
    return this.#change({ ...request, ...target });
  }
}

/** @type {Dom} */
export const dom = {
  name: 'shim',
  admit: (variants) => decline(beyondShim(variants)),

  async show(html) {
    const nodes = parseRendered(html);
    const tree = new SelectableTree(nodes);
    return {
      async read(request) {
        decline(beyondShimWhenRendered(html, nodes, request.visible ?? true));
        return select(tree, request);
      },
    };
  },

  page: (template, data) => new ShimPage(template, data),
};
