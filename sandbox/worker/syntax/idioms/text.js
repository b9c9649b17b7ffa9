// Finds other frameworks' block syntax, which stands in the text around elements.
import { placeAt } from '../regions.js';
import { JSX } from './origins.js';

/** @import {Place} from '../regions.js' */
/** @import {Origin, Use} from './origins.js' */
/**
 * `pattern` consumes only the head of an idiom, so that a match in a comment cannot swallow a real one after it.
 * `needs` must occur somewhere in the template. Without an `idiom`, the head is its name.
 * @typedef {{origin: Origin, places: Place[], pattern: RegExp, needs?: string, idiom?: string}} Idiom
 */

/** @type {Place[]} */
const TEXT = ['text'];
/** @type {Place[]} */
const MARKUP = ['text', 'tag'];
/** @type {Place[]} A value may well talk about a block. Only one that closes a block, or prints, is using it. */
const VALUES_TOO = ['text', 'tag', 'value'];
/** @type {Place[]} */
const CODE = ['text', 'script'];

const ANGULAR_HEAD = String.raw`@(?:if|else\s+if|for|switch|case|empty|defer|placeholder|loading)\s*\(`;
// `{{` after a bracketed aside is an interpolation in a sentence.
const BLOCK_OPENS = String.raw`\s*\{(?!\{[^{])`;

// What follows the keyword of a block is the author's own.
const KEYWORD = /^@(?:else if|[A-Za-z]+)/;

/** @type {Idiom[]} */
const IDIOMS = [
  {
    origin: 'angular',
    places: MARKUP,
    pattern: new RegExp(String.raw`${ANGULAR_HEAD}(?=(?:(?!${ANGULAR_HEAD}|</)[^])*?\)${BLOCK_OPENS})`, 'g'),
  },
  { origin: 'angular', places: TEXT, pattern: /(?<!\w)@(?:else|empty|default|defer)\s*\{(?!\{[^{])/g },
  { origin: 'angular', places: TEXT, pattern: /(?<!\w)@(?:for ?\(\w+ of [^;@]+; track |let \w+ =|Component\(\{)/g },
  { origin: 'svelte', places: MARKUP, pattern: /(?<!\{)\{#(?:if|each|await|key|snippet)(?![\w#])/g, needs: '}' },
  { origin: 'svelte', places: TEXT, pattern: /(?<!\{)\{(?::(?:else|then|catch)|@(?:html|const|render|debug))\b/g },
  { origin: 'svelte', places: VALUES_TOO, pattern: /(?<!\{)\{\/(?:if|each|await|key|snippet)\}/g },
  // In text and in values these are interpolations, and are judged as such.
  { origin: 'handlebars', places: ['tag'], pattern: /\{\{[#/][a-z]/g, idiom: '{{#…}}' },
  { origin: 'jinja', places: MARKUP, pattern: /\{%[-+]?\s*[a-z_](?=(?:(?!\{%)[^])*?%\})/g, idiom: '{% %}' },
  { origin: 'jinja', places: ['value'], pattern: /\{%[-+]?\s*(?:end[a-z]+|url|static|trans|cycle)\b/g, idiom: '{% %}' },
  { origin: 'jinja', places: TEXT, pattern: /(?<!\{)\{#[\s-]/g, needs: '#}', idiom: '{# #}' },
  { origin: 'ejs', places: MARKUP, pattern: /<%/g, needs: '%>', idiom: '<% %>' },
  { origin: 'ejs', places: ['value'], pattern: /<%(?:[=-]|\s*\})/g, needs: '%>', idiom: '<% %>' },
  { origin: JSX, places: TEXT, pattern: /\{\/\*|<\/>/g },
  {
    origin: JSX,
    places: TEXT,
    pattern: /(?:&&|[\w)] \?)\s*(?:\(\s*)?<(?=[A-Za-z>])(?<=\{[^{}]{1,200}<)/g,
    needs: '}',
    idiom: '{… && <tag>} or {… ? <tag>}',
  },
  { origin: JSX, places: TEXT, pattern: /\)(?=\)?\})(?<=(?:<\/[\w.-]{0,40}|\/)>\s{0,80}\))/g, idiom: '{(<tag>)}' },
  {
    origin: JSX,
    places: TEXT,
    pattern: /\.map\((?=[^<\0]{1,80}=>[\s(]{0,80}(?:\{|<[A-Za-z>]))(?<=[^$]\{[^{}]{1,200})/g,
  },
  { origin: JSX, places: CODE, pattern: /(?:return(?<=[\n{;]\s{0,40}return)|=>)\s*\(\s*<(?=[A-Za-z>])/g, idiom: 'return (<tag>)' },
  {
    origin: 'vue',
    places: CODE,
    pattern: /\bexport default\s*\{(?=[^{}]{0,200}\b(?:data\s*\(\)|setup\s*\(|(?:props|methods|computed|components)\s*:))/g,
  },
  { origin: 'lit', places: CODE, pattern: /(?<![\w`.])html(?=`\s*<)|\bextends LitElement\b/g },
  // Blade, Razor, PHP, Smarty and FreeMarker.
  { origin: 'other', places: VALUES_TOO, pattern: /(?<![\w.])@end(?:if|foreach|forelse|for|unless|isset|switch)\b/g },
  {
    origin: 'other',
    places: TEXT,
    pattern: /(?<![\w.])@(?:(?:foreach|forelse|unless|if) ?\((?:\$|var )|Model\.[A-Z])/g,
  },
  { origin: 'other', places: VALUES_TOO, pattern: /<\?(?:php\b|=)|\{!! ?\$|\{\/foreach\}|<#(?:if|list) /g },
];

/** @param {string} template @returns {Generator<Use>} */
export function* foreignText(template) {
  for (const { origin, places, pattern, needs, idiom } of IDIOMS) {
    if (needs && !template.includes(needs)) continue;
    pattern.lastIndex = 0;
    for (let found; (found = pattern.exec(template));) {
      if (!places.includes(placeAt(template, found.index))) continue;
      yield { origin, idiom: idiom ?? KEYWORD.exec(found[0])?.[0] ?? found[0], start: found.index };
    }
  }
}
