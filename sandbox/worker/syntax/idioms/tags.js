// Finds other frameworks' elements and attributes.
import { startTags } from '../scan.js';
import {
  COLON_DIRECTIVE,
  DOLLAR_BRACES,
  EVENT_MODIFIER,
  HASH_ATTRIBUTE,
  JSX,
  SINGLE_BRACES,
  lookUp,
} from './origins.js';

/** @import {Attribute, Tag} from '../scan.js' */
/** @import {Row, Use} from './origins.js' */

/** @type {Row[]} */
const ELEMENTS = [
  [/^ng-(?:container|template|content)$/, 'angular'],
  [/^svelte:/, 'svelte'],
  [/^React\./, 'react'],
  [/^Fragment$/, JSX],
  [/^(?:c|th|jsp|asp|xsl):/, 'other'],
];

/** @type {Row[]} */
const NAMES = [
  // SVG fonts have the excepted names.
  [/^v-(?!align$|alphabetic$|hanging$|ideographic$|mathematical$)[a-z]/, 'vue'],
  [/^[:@]\[|^@update:|^:[\w-]+\.(?:sync|prop|attr|camel)$/, 'vue'],
  [/^#[A-Za-z[]/, HASH_ATTRIBUTE, '#name'],
  [/^x-(?:if|for|show|text|html|bind|on|data|model|modelable|init|ref|effect|cloak)(?:$|[:.])/, 'alpine'],
  [/^x-(?:transition|teleport|ignore|id|collapse|trap|intersect|mask)(?:$|[:.])/, 'alpine'],
  [/^@[\w:-]+\.(?:outside|away|window|document|debounce|throttle)(?:$|\.)/, 'alpine'],
  [/^@[\w:-]+\.(?:prevent|stop|once|self|capture|passive|native|exact|ctrl|alt|shift|meta)(?:$|\.)/, EVENT_MODIFIER],
  [/^@(?:key(?:up|down|press)|click|input|change|submit|mouse[a-z]+)\.\w/, EVENT_MODIFIER],
  [/^\*[A-Za-z]|^\[.+\]$|^\(.+\)$|^(?:data-)?ng-[a-z]|^ng[A-Z]|^(?:formControlName|routerLink)$/, 'angular'],
  [/^(?:on|bind|class|style|use|transition|in|out|animate|let):./, COLON_DIRECTIVE],
  [/^[.?][A-Za-z]/, 'lit'],
  [/^(?:className|htmlFor|dangerouslySetInnerHTML|defaultValue|defaultChecked|on[A-Z][A-Za-z]*)$/, JSX],
  [/^\{(?:\.\.\.[\w$]|[A-Za-z_$][\w$]*\}$)/, SINGLE_BRACES, '{…} as an attribute'],
  [/^(?:th|wire|lwc|if|for):[a-z]|^asp-[a-z]|^[a-z-]+\.(?:bind|trigger|delegate)$|^repeat\.for$/, 'other'],
];

/** @type {Row[]} These read an element's name and one attribute's, with a space between. */
const PAIRS = [
  [/^(?:(?:Show|Match) when|(?:For|Index) each|Switch fallback)$/, 'solid'],
  [/ classList$/, 'solid', 'classList'],
  [/^script setup$/, 'vue'],
];

/** @type {Row[]} */
const SCRIPT_TYPES = [
  [/handlebars|mustache/i, 'handlebars'],
  [/ng-template/i, 'angular'],
];

// Nearly every attribute is a plain word, and no row above matches one.
const PLAIN_NAME = /^(?:[:@]?[a-z]+|(?:aria|data)-[a-z]+)$/;
const STRAY_QUOTES = /^["']|["']$/g;
const UNQUOTED_OBJECT = /^\{(?:\}|["']?[\w$-]+["']?:)/;
const BRACED_NAME = /^\{[A-Za-z_$][\w$.]*\}$/;
const DOUBLE_BRACED_OBJECT = /^\{\{\s*(?:\.\.\.|["']?[\w$-]+["']?\s*:)/;

/** @param {string} template @returns {Generator<Use>} */
export function* foreignTags(template) {
  for (const tag of startTags(template)) {
    const element = lookUp(ELEMENTS, tag.spelling);
    if (element) yield { ...element, idiom: `<${element.idiom}>`, start: tag.start };
    // HTML splits `a={b ? (c) : [d]}` at the spaces, and the pieces are not Angular's attributes.
    let openBraces = 0;
    for (const attribute of tag.attributes) {
      const use = openBraces ? undefined : (byName(tag, attribute) ?? byValue(template, tag, attribute));
      if (use) yield { ...use, start: attribute.start };
      const bare = attribute.quoted ? attribute.name : template.slice(attribute.start, attribute.end);
      for (const brace of bare.match(/[{}]/g) ?? []) openBraces = Math.max(0, openBraces + (brace === '{' ? 1 : -1));
    }
  }
}

/** @param {Tag} tag @param {Attribute} attribute */
function byName(tag, { name, value }) {
  // A full stop or a question mark with no value is a stray piece of a sentence or of an expression.
  if (value === null && (name[0] === '.' || name[0] === '?')) return undefined;
  return (
    (PLAIN_NAME.test(name) ? undefined : lookUp(NAMES, name.replace(STRAY_QUOTES, ''))) ??
    lookUp(PAIRS, `${tag.spelling} ${name}`)
  );
}

/**
 * @param {string} template @param {Tag} tag @param {Attribute} attribute
 * @returns {Omit<Use, 'start'> | undefined}
 */
function byValue(template, tag, { name, value, valueStart, quoted }) {
  if (!value) return undefined;
  if (tag.name === 'script' && name === 'type') return lookUp(SCRIPT_TYPES, value);
  if (/^\$\{(?!\{)/.test(value) && (name[0] === '@' || name[0] === ':'))
    return { origin: name[0] === '@' ? 'lit' : DOLLAR_BRACES, idiom: `${name}=\${…}` };
  // In quotes it would be an object, which no binding, handler or condition has a use for.
  if ((name[0] === '@' || name[0] === ':') && BRACED_NAME.test(value))
    return { origin: SINGLE_BRACES, idiom: `${name}={…}` };
  if (quoted || value[0] !== '{' || value[1] === '%' || UNQUOTED_OBJECT.test(value)) return undefined;
  if (value[1] !== '{') return { origin: name === 'key' ? JSX : SINGLE_BRACES, idiom: `${name}={…}` };
  // `href={{url}}` is BaseNative, and `style={{ color: c }}` is not.
  const isObject = DOUBLE_BRACED_OBJECT.test(template.slice(valueStart, valueStart + 200));
  return isObject ? { origin: JSX, idiom: `${name}={{…}}` } : undefined;
}
