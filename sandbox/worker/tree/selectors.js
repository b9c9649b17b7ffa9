// Reads a case's CSS selectors, so that the shim and the browser are given the same one.
import { parse, stringify } from 'css-what';
import { words } from '../words.js';

/** These depend only on the tree, or on state that a snapshot holds. */
const IN_SHIM = words(`not is where has first-child last-child only-child nth-child nth-last-child first-of-type last-of-type
  only-of-type nth-of-type nth-last-of-type checked disabled`);
const IN_BROWSER = words(`active any-link autofill default defined dir empty enabled focus focus-visible focus-within hover
  in-range indeterminate invalid lang link modal open optional out-of-range placeholder-shown popover-open read-only read-write
  required root scope target user-invalid user-valid valid visited`);
const TAKE_ARGUMENTS = /^(?:not|is|where|has|dir|lang|nth-.*)$/;
const COMBINATORS = words('adjacent child descendant sibling');
const STEP = /^\s*(?:odd|even|[-+]?\d+|[-+]?\d*n(?:\s*[-+]\s*\d+)?)(?<filter>\s+of\s.+|\s*)$/is;
/** With a step that every child meets, css-select passes over `<html>`. */
const EVERY_STEP = /^\s*\+?1?n\s*(?:-\s*\d+|\+\s*[01])?\s*$/i;

/** @typedef {{css: string, pseudos: string[], inShim: boolean}} Selector */

/** @type {Map<string, Selector>} */
const known = new Map();

/**
 * Throws if it is not standard CSS. `css` is spelt as browsers need it: `[data-id=1]` gains its quotes.
 * @param {string} source
 * @returns {Selector}
 */
export function readSelector(source) {
  let selector = known.get(source);
  if (!selector) {
    if (known.size > 4096) known.clear();
    selector = { css: '', pseudos: [], inShim: true };
    const list = parse(source);
    checkList(list, selector, false);
    selector.css = stringify(list);
    known.set(source, selector);
  }
  return selector;
}

/** @param {import('css-what').Selector[][]} list @param {Selector} selector @param {boolean} relative */
function checkList(list, selector, relative) {
  const dangles = (/** @type {{type: string} | undefined} */ token) => !token || COMBINATORS.has(token.type);
  if (!list.length || list.some((tokens) => dangles(tokens.at(-1)) || (!relative && dangles(tokens[0])))) {
    throw new Error('it is incomplete');
  }
  for (const token of list.flat()) {
    if (token.type === 'pseudo') checkPseudo(token, selector);
    else if (token.type === 'tag' && !/^[\p{L}_][\p{L}\d_:.-]*$/u.test(token.name)) {
      throw new Error('it is not CSS. Use {"text": ...}, {"label": ...} or {"role": ...} to find an element as a user does');
    } else if ('namespace' in token && token.namespace !== null) throw new Error('it cannot name a namespace');
    else if (token.type === 'attribute' && token.action !== 'not') {
      // No browser reads the `s` flag, and it is the rule for all but a few attributes.
      if (token.ignoreCase === false) token.ignoreCase = null;
      // An id or a class that starts with a digit needs escapes, which an attribute selector does not.
      if (token.ignoreCase === 'quirks') token.ignoreCase = null;
      // css-select ignores the case of every letter, and Chromium only of A to Z. It also finds an empty word.
      if ((token.ignoreCase && /[^ -~]/.test(token.value)) || (token.action === 'element' && !token.value)) selector.inShim = false;
    } else if (!['tag', 'universal'].includes(token.type) && !COMBINATORS.has(token.type)) {
      throw new Error('it is not a standard CSS selector of elements');
    }
  }
}

/** @param {import('css-what').PseudoSelector} token @param {Selector} selector */
function checkPseudo({ name, data }, selector) {
  if (!IN_SHIM.has(name) && !IN_BROWSER.has(name)) {
    throw new Error(`:${name} is not standard CSS${/contains|text/.test(name) ? '. Use {"text": ...} to find an element by its text' : ''}`);
  }
  if (TAKE_ARGUMENTS.test(name) !== Boolean(data)) throw new Error(`:${name} ${data ? 'takes nothing' : 'needs something'} in brackets`);
  const place = selector.pseudos.push(name);
  selector.inShim &&= IN_SHIM.has(name);
  if (Array.isArray(data)) {
    checkList(data, selector, name === 'has');
    if (name === 'has' && selector.pseudos.includes('has', place)) throw new Error(':has cannot hold another :has');
    // In `div:has(div p)`, css-select lets the inner `div` be the outer one.
    const isCompound = (/** @type {import('css-what').Selector[]} */ tokens) =>
      tokens.every((token, at) => (COMBINATORS.has(token.type) ? at === 0 : !('data' in token && Array.isArray(token.data))));
    selector.inShim &&= name !== 'has' || data.every(isCompound);
  } else if (name.startsWith('nth-')) {
    const step = STEP.exec(data ?? '');
    if (!step) throw new Error(`:${name} needs a step, such as (2) or (2n+1)`);
    selector.inShim &&= !step.groups?.filter.trim() && !EVERY_STEP.test(step[0]);
  }
}
