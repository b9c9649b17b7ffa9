// The fast path: pages with no browser, for what is on the shim's list.
import { Gap, NeedsBrowser } from '../limits.js';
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
        return tree.describe(selectorOf(tree, request), request.visible ?? true);
      },
    };
  },

  async mount(template, data) {
    const nodes = parseInDiv(template);
    decline(beyondShimWhenMounted(template, nodes, data.handlers ?? []));
    const realm = openRealm('shim');
    /** @type {Change} */
    let last;
    /** @type {SelectableTree | undefined} */
    let searched;
    const tree = () => (searched ??= new SelectableTree(last.snapshot));

    /** @param {object} message */
    function change(message) {
      searched = undefined;
      try {
        last = realm(message);
      } catch (error) {
        throw error instanceof Gap ? new NeedsBrowser(String(error.cause)) : error;
      }
      decline(beyondShimWhenChanged(last.snapshot));
      return last;
    }

    const page = {
      /** @param {Request} request */
      read: async (request) => (request.kind === 'Select' ? tree().describe(selectorOf(tree(), request), request.visible ?? true) : realm(request)),
      /** @param {Request} request */
      async act(request) {
        if (request.kind === 'Click') decline(beyondShimWhenClicked(last.snapshot));
        return change({ ...request, ...(request.selector && tree().target(selectorOf(tree(), request))) });
      },
    };
    return { page, ...change({ kind: 'Mount', nodes, data }) };
  },
};
