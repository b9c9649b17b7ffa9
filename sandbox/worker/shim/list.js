// All that the shim may answer. Within this list it is tested to equal Chromium, and all else goes to the browser.
// Each function names the first thing that is beyond the list, or gives undefined.
import KNOWN_TO_HAPPY_DOM from 'happy-dom/lib/config/HTMLElementConfig.js';
import { html } from 'parse5';
import { isHarmlessHandler } from '../inline-handlers.js';
import { ACTIONS, isLive, SCOPE_READINGS } from '../protocol.js';
import { readSelector } from '../tree/selectors.js';
import { HTML } from '../tree/snapshot.js';
import { words } from '../words.js';

/** @import { Snapshot, Variant } from '../protocol.js' */
/** @import { ElementSnapshot } from '../tree/snapshot.js' */

const REQUESTS = new Set([...words('Markup Search AttributeNames Select ReadObstacle SetSignal Click Input Submit'), ...SCOPE_READINGS]);
export const ELEMENTS = words(`a abbr address article aside b blockquote body br button caption cite code dd del div dl dt em
  fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html i img input ins kbd label legend li link main mark
  menu meta nav ol option output p pre q s script section select small span strong sub sup table tbody td template textarea tfoot th
  thead time title tr u ul`);
/** Chromium has these, though neither library knows them. Any other unknown name, such as `user-card`, makes a plain box. */
const NEWER_ELEMENTS = words('fencedframe geolocation install permission search selectedcontent usermedia');
export const ATTRIBUTES = words(`action alt autocomplete charset checked cite class cols colspan content datetime disabled for height
  hidden href id key lang max maxlength min minlength name pattern placeholder readonly rel required role rows rowspan scope
  selected src step style tabindex target title type value width`);
/** Names that mean nothing to a page in which no script runs: `data-id`, `aria-label`, `onclick="go()"`, `x-show`. */
const PASSIVE_ATTRIBUTE = /^(?:(?:data|aria|[vx]|hx|ng)-[\w-]+|on[a-z]+)$/;
/** HTML's own names have only letters and hyphens. Others, such as `v-on:click`, mean nothing while they are only text. */
const HTML_NAME = /^[a-z][a-z-]*$/;
/** What a `style` attribute may set. None can hide an element, or put one over another. */
export const STYLES = words(`background background-color border-color border-radius color cursor font-style font-weight
  text-align text-decoration`);
/** What it may also set while nothing is clicked. An inline element's padding and border lie over the lines beside it. */
export const LAYOUT_STYLES = words(`border font-family font-size height line-height margin margin-bottom margin-left margin-right
  margin-top max-width min-width opacity padding width`);
/** With any of these, it could be transparent, have no area, or lie off the page. */
const MAY_VANISH = /(?:opacity|font-size)\s*:(?!\s*(?:0?\.[1-9]|[1-9])[\d.]*(?:px|r?em|pt|%)?\s*(?:;|$))|margin[^;]*:[^;]*[-(]|line-height\s*:\s*[0(]|(?:opacity|font-size)\s*:\s*0?\.\d+(?:px|pt|%)/;
export const INPUT_TYPES = words('text search tel url email password number checkbox hidden submit button');
/** The shim fires the first four. Chromium fires none of the others on a click. */
export const EVENTS = words('click input change submit keydown keyup keypress dblclick if else for');
/** All that a handler may do with `$event` and `$el`, beside passing `$event` to one of the case's handlers. */
const DOM_USE = /\$event\.(?:preventDefault|stopPropagation)\(\)|(?:\$el|\$event\.(?:target|currentTarget))\.(?:value|checked)(?![\w$])/g;
const HANDLER_CALL = /(?<![\w$]|\.\s*)([\w$]+)\((?:[^()[\]{}]*,)?\s*\$event\s*(?=[,)])/g;
const TABLE_FRAME = ['table', 'tbody', 'tfoot', 'thead', 'tr'];
const MAX_DEPTH = 200;
const CONTROLS = ['button', 'input', 'select', 'textarea'];

/** What a case asks, whatever the template. @param {Variant[]} variants */
export function beyondShim(variants) {
  for (const variant of variants) {
    if (variant.steps?.length) return 'its steps';
    if (Object.keys(variant.data.functions ?? {}).length && isLive(variant)) return "the case's functions";
    for (const { kind, selector } of (variant.assertions ?? []).flat()) {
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
function firstIn(nodes, check, depth = 0) {
  // Chromium's parser flattens a tree at a depth of 512.
  if (depth > MAX_DEPTH) return 'elements nested so deeply';
  for (const node of nodes) {
    const found = typeof node === 'object' && 'tag' in node && (check(node) ?? firstIn(node.children, check, depth + 1));
    if (found) return found;
  }
  return undefined;
}

/** @param {string} tag */
const isUnknown = (tag) => !Object.hasOwn(KNOWN_TO_HAPPY_DOM, tag) && html.getTagID(tag) === html.TAG_ID.UNKNOWN && !NEWER_ELEMENTS.has(tag);

/** @param {ElementSnapshot} element */
const unlistedElement = ({ tag, namespace }) => (namespace === HTML && (ELEMENTS.has(tag) || isUnknown(tag)) ? undefined : `<${tag}>`);

/** @param {string} style @param {boolean} clicked */
function isListedStyle(style, clicked) {
  const names = style.split(';').flatMap((part) => (part.includes(':') ? part.split(':')[0].trim() : []));
  return !/[{}\\]|\/\*/.test(style) && !MAY_VANISH.test(style) && names.every((name) => STYLES.has(name) || (!clicked && LAYOUT_STYLES.has(name)));
}

/** A value that could change what a user sees or reaches, in a way that the shim does not follow. @param {ElementSnapshot} element */
function unlistedValue({ tag, attributes, children }, clicked = false) {
  // Chromium's own style sheet hides it.
  if (TABLE_FRAME.includes(tag) && children.some((child) => typeof child === 'object' && 'tag' in child && child.tag === 'form')) {
    return `<form> directly in <${tag}>`;
  }
  const found = attributes.find(([name, value]) =>
    name === 'style' ? !isListedStyle(value, clicked) : name === 'popover' || (name === 'hidden' && value.toLowerCase() === 'until-found'));
  return found && `${found[0]}="${found[1].slice(0, 60)}"`;
}

/**
 * In rendered HTML, whose tree is all that the shim reads.
 * @param {string} source
 * @param {Snapshot[]} nodes
 * @param {boolean} withVisibility
 */
export function beyondShimWhenRendered(source, nodes, withVisibility) {
  if (hasRichSelect(source)) return 'markup inside <select>';
  return firstIn(nodes, (element) => {
    if (withVisibility) return unlistedElement(element) ?? unlistedValue(element);
    // Chromium parses the first otherwise, and closes all but one of a named group of the second.
    const isOdd = element.tag === 'noscript' || (element.tag === 'details' && element.attributes.some(([name]) => name === 'name'));
    return isOdd ? `<${element.tag}>` : undefined;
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
  if (isHarmlessHandler([written, value])) return `the handler ${written}`;
  if (written.startsWith('@')) {
    // With a modifier, as in `@click.prevent`, it waits for an event that never comes.
    if (!EVENTS.has(written.slice(1))) return written.includes('.') ? undefined : `the event ${written}`;
    const rest = value.replace(DOM_USE, '').replace(HANDLER_CALL, (call, name) => (handlers.includes(name) ? call.replace(/\$event\s*$/, '') : call));
    // An escape in a string could spell either name.
    return /\$el|\$event|\\/.test(rest) ? `the use of the DOM in ${written}` : undefined;
  }
  if (!written.startsWith(':') && !HTML_NAME.test(written) && !value.includes('{{')) return undefined;
  const name = written.replace(/^:/, '');
  // None of these is ever acted on, and whether it is visible does not depend on its attributes.
  const isPassive = (['link', 'option', 'script'].includes(tag) && HTML_NAME.test(name)) || PASSIVE_ATTRIBUTE.test(name);
  // A binding without a name makes both DOMs throw.
  if (name && !ATTRIBUTES.has(name) && !isPassive) return `the attribute ${written}`;
  // Such a name hides the document's member of that name.
  if (name === 'name' && ['form', 'img'].includes(tag)) return `${written} on <${tag}>`;
  // happy-dom reads another number from it.
  if (name === 'value' && tag === 'li') return `${written} on <li>`;
  if (name === 'disabled' && !CONTROLS.includes(tag) && !isPassive) return `${written} on <${tag}>`;
  if (name === 'type' && CONTROLS.includes(tag) && (written !== name || !INPUT_TYPES.has(value))) return `${written}="${value}"`;
  // A runtime may read an attribute's node after a binding has written to it, and happy-dom's nodes go stale.
  const isBoundTwice = written !== name && attributes.some(([other, text]) => other === name && text.includes('{{'));
  return isBoundTwice ? `${written} beside an interpolated ${name}` : undefined;
}

/** In a mounted page, whose bindings have given their values. @param {Snapshot[]} nodes */
export const beyondShimWhenChanged = (nodes) =>
  firstIn(nodes, (element) =>
    // Braces that a binding wrote are an interpolation to a runtime that reads the attribute's node again.
    element.attributes.some(([, value]) => value.includes('{{')) ? 'braces in the value of an attribute' : unlistedValue(element));

/** In a mounted page that is about to be clicked. @param {Snapshot[]} nodes */
export const beyondShimWhenClicked = (nodes) => firstIn(nodes, (element) => unlistedValue(element, true));
