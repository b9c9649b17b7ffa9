// All that the shim may answer. Within this list it is tested to equal Chromium, and all else goes to the browser.
// Each function names the first thing that is beyond the list, or gives undefined.
import { ACTIONS, isLive, SCOPE_READINGS } from '../protocol.js';
import { readSelector } from '../tree/selectors.js';
import { HTML } from '../tree/snapshot.js';

/** @import { Snapshot, Variant } from '../protocol.js' */
/** @import { ElementSnapshot } from '../tree/snapshot.js' */

const words = (/** @type {string} */ text) => new Set(text.split(/\s+/));

const REQUESTS = new Set([...words('Markup Search AttributeNames Select ReadObstacle SetSignal Click Input Submit'), ...SCOPE_READINGS]);
export const ELEMENTS = words(`a abbr address article aside b blockquote body br button caption cite code dd del div dl dt em
  fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html i img input ins kbd label legend li main mark meta
  nav ol option output p pre q s section select small span strong sub sup table tbody td template textarea tfoot th thead time
  title tr u ul`);
export const ATTRIBUTES = words(`action alt autocomplete charset checked class cols colspan content datetime disabled for height
  href id key lang max maxlength min minlength name pattern placeholder readonly rel required role rows rowspan scope src step
  tabindex target title type value width`);
/** Names that mean nothing to a page in which no script runs: `data-id`, `aria-label`, `onclick`. */
const PASSIVE_ATTRIBUTE = /^(?:(?:data|aria)-[\w-]+|on[a-z]+)$/;
export const INPUT_TYPES = words('text search tel url email password number checkbox hidden submit button');
/** The shim fires the first four. Chromium fires none of the others on a click. */
export const EVENTS = words('click input change submit keydown keyup keypress dblclick if else for');
/** All that a handler may do with `$event` and `$el`, beside passing `$event` to one of the case's handlers. */
const DOM_USE = /\$event\.(?:preventDefault|stopPropagation)\(\)|(?:\$el|\$event\.(?:target|currentTarget))\.(?:value|checked)(?![\w$])/g;
const HANDLER_CALL = /(?<![\w$]|\.\s*)([\w$]+)\((?:[^()[\]{}]*,)?\s*\$event\s*(?=[,)])/g;
const CONTROLS = ['button', 'input', 'select', 'textarea'];

/** What a case asks, whatever the template. @param {Variant[]} variants */
export function beyondShim(variants) {
  for (const variant of variants) {
    if (Object.keys(variant.data.functions ?? {}).length && isLive(variant)) return "the case's functions";
    for (const { kind, selector } of variant.assertions.flat()) {
      if (!REQUESTS.has(kind)) return `the ${ACTIONS.has(kind) ? 'action' : 'observation'} ${kind}`;
      if (selector && !(typeof selector === 'string' && isListedSelector(selector))) return `the selector ${JSON.stringify(selector)}`;
    }
  }
  return undefined;
}

/** One that cannot be read is the lint's to report. @param {string} selector */
function isListedSelector(selector) {
  try {
    return readSelector(selector).inShim;
  } catch {
    return true;
  }
}

/**
 * @param {Snapshot[]} nodes
 * @param {(element: ElementSnapshot) => string | undefined} check
 * @returns {string | undefined}
 */
function firstIn(nodes, check) {
  for (const node of nodes) {
    const found = typeof node === 'object' && 'tag' in node && (check(node) ?? firstIn(node.children, check));
    if (found) return found;
  }
  return undefined;
}

/** @param {ElementSnapshot} element */
const unlistedElement = ({ tag, namespace }) => (ELEMENTS.has(tag) && namespace === HTML ? undefined : `<${tag}>`);

/**
 * In rendered HTML, whose tree is all that the shim reads.
 * @param {string} html
 * @param {Snapshot[]} nodes
 * @param {boolean} withVisibility
 */
export function beyondShimWhenRendered(html, nodes, withVisibility) {
  if (hasRichSelect(html)) return 'markup inside <select>';
  return firstIn(nodes, (element) => {
    if (!withVisibility) return element.tag === 'noscript' ? '<noscript>' : undefined;
    const hiding = element.attributes.find(([name]) => ['hidden', 'style', 'popover'].includes(name));
    return hiding ? `the attribute ${hiding[0]}` : unlistedElement(element);
  });
}

/** parse5 drops what a select may not hold, and Chromium now keeps it. So this goes by the source. @param {string} source */
function hasRichSelect(source) {
  const insides = source.split(/<select(?=[\s/>])/i).slice(1);
  return insides.some((rest) => !/<\/select/i.test(rest) || /<\/?(?!option\b|template\b)[a-z]/i.test(rest.split(/<\/select/i)[0]));
}

/**
 * In a template that is to be mounted. Within the list, nothing can later appear in its page that it does not show.
 * @param {string} template
 * @param {Snapshot[]} nodes
 * @param {string[]} handlers
 */
export function beyondShimWhenMounted(template, nodes, handlers) {
  if (hasRichSelect(template)) return 'markup inside <select>';
  return firstIn(nodes, (element) => {
    if (element.tag === 'template' && element.namespace === HTML) {
      return element.attributes.some(([name]) => name === 'shadowrootmode') ? 'a shadow root' : undefined;
    }
    return unlistedElement(element) ?? element.attributes.map((pair) => unlistedAttribute(element, pair, handlers)).find(Boolean);
  });
}

/** @param {ElementSnapshot} element @param {[string, string]} attribute @param {string[]} handlers */
function unlistedAttribute({ tag, attributes }, [written, value], handlers) {
  if (written.startsWith('@')) {
    // With a modifier, as in `@click.prevent`, it waits for an event that never comes.
    if (!EVENTS.has(written.slice(1))) return written.includes('.') ? undefined : `the event ${written}`;
    const rest = value.replace(DOM_USE, '').replace(HANDLER_CALL, (call, name) => (handlers.includes(name) ? call.replace(/\$event\s*$/, '') : call));
    // An escape in a string could spell either name.
    return /\$el|\$event|\\/.test(rest) ? `the use of the DOM in ${written}` : undefined;
  }
  const name = written.replace(/^:/, '');
  if (!ATTRIBUTES.has(name) && !PASSIVE_ATTRIBUTE.test(name)) return `the attribute ${written}`;
  if (name === 'disabled' && !CONTROLS.includes(tag)) return `${written} on <${tag}>`;
  if (name === 'type' && CONTROLS.includes(tag) && (written !== name || !INPUT_TYPES.has(value))) return `${written}="${value}"`;
  // A runtime may read an attribute's node after a binding has written to it, and happy-dom's nodes go stale.
  const isBoundTwice = written !== name && attributes.some(([other, text]) => other === name && text.includes('{{'));
  return isBoundTwice ? `${written} beside an interpolated ${name}` : undefined;
}

/**
 * In a mounted page. Braces that a binding wrote are an interpolation to a runtime that reads the node again.
 * @param {Snapshot[]} nodes
 */
export const beyondShimWhenChanged = (nodes) =>
  firstIn(nodes, ({ attributes }) => (attributes.some(([, value]) => value.includes('{{')) ? 'braces in the value of an attribute' : undefined));
