// Reports the syntax of other frameworks.

import { excerpt } from '../runtime/shared/diagnostics.js';
import { ADVICE } from './advice.js';
import { CODES } from './codes.js';
import { findForeignText } from './foreign-text.js';

/** @import { Advice } from './advice.js' */
/** @import { Finding, Report } from './codes.js' */
/** @import { Attribute } from './tags.js' */

/** @type {[RegExp, string, Advice][]} A group captures the attribute or event that is meant. */
const ATTRIBUTES = [
  [/^v-(?:if|show)$/, 'Vue', ADVICE.if],
  [/^v-else-if$/, 'Vue', ADVICE.elseIf],
  [/^v-else$/, 'Vue', ADVICE.else],
  [/^v-for$/, 'Vue', ADVICE.for],
  [/^v-text$/, 'Vue', ADVICE.text],
  [/^v-html$/, 'Vue', ADVICE.html],
  [/^v-model$/, 'Vue', ADVICE.model],
  [/^v-bind:(.+)$/, 'Vue', ADVICE.bind],
  [/^v-on:(.+)$/, 'Vue', ADVICE.on],
  [/^\*ngIf$/, 'Angular', ADVICE.if],
  [/^\*ngFor$/, 'Angular', ADVICE.for],
  [/^\*ngSwitchCase$/, 'Angular', ADVICE.case],
  [/^\[(.+)\]$/, 'Angular', ADVICE.bind],
  [/^\((.+)\)$/, 'Angular', ADVICE.on],
  [/^x-(?:if|show)$/, 'Alpine', ADVICE.if],
  [/^x-for$/, 'Alpine', ADVICE.alpineFor],
  [/^x-text$/, 'Alpine', ADVICE.text],
  [/^x-bind:(.+)$/, 'Alpine', ADVICE.bind],
  [/^x-on:(.+)$/, 'Alpine', ADVICE.on],
  [/^bind:(.+)$/, 'Svelte', ADVICE.bind],
  [/^on:(.+)$/, 'Svelte', ADVICE.on],
  [/^className$/, 'React', ADVICE.className],
  [/^htmlFor$/, 'React', ADVICE.htmlFor],
  [/^dangerouslySetInnerHTML$/, 'React', ADVICE.innerHtml],
  [/^on([A-Z][A-Za-z]*)$/, 'React', ADVICE.reactOn],
];

// Nearly every attribute is a plain word, and no row above matches one.
const PLAIN_NAME = /^[:@]?[a-z]+$/;

/** @type {Record<string, Advice | undefined>} */
const BLOCKS = { ...ADVICE, each: ADVICE.for, await: ADVICE.if, 'else if': ADVICE.elseIf };

/**
 * @param {string} text
 * @param {string} framework
 * @param {string} suggestion
 * @returns {Finding}
 */
function foreign(text, framework, suggestion) {
  return {
    code: CODES.FOREIGN_DIRECTIVE,
    message: `${excerpt(text)} is ${framework} syntax, not BaseNative.`,
    suggestion,
  };
}

/** @param {Attribute} attribute */
export function foreignAttribute({ name, value }) {
  if (PLAIN_NAME.test(name)) return undefined;
  for (const [pattern, framework, advise] of ATTRIBUTES) {
    const match = pattern.exec(name);
    if (match) return foreign(name, framework, advise(value, match[1]?.slice(0, 200)));
  }
  return undefined;
}

/**
 * @param {string} source
 * @param {Report} report
 */
export function checkForeignText(source, report) {
  for (const { offset, text, framework, keyword } of findForeignText(source)) {
    const suggestion = keyword === '{' ? ADVICE.text(text.slice(1, -1)) : (BLOCKS[keyword] ?? ADVICE.state)(null);
    report(offset, foreign(text, framework, suggestion));
  }
}
