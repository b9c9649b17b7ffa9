// Reports the syntax of other frameworks.

import { excerpt } from '../runtime/shared/diagnostics.js';
import { ADVICE } from './advice.js';
import { CODES } from './codes.js';
import { findForeignText } from './foreign-text.js';

/** @import { Advice } from './advice.js' */
/** @import { Finding, Report } from './codes.js' */
/** @import { Attribute } from './tags.js' */

/** @type {[RegExp, Advice][]} A group captures the attribute or event that is meant. */
const ATTRIBUTES = [
  [/^(?:[vx]-if|\*ngIf)$/, ADVICE.if],
  [/^v-else-if$/, ADVICE.elseIf],
  [/^v-else$/, ADVICE.else],
  [/^(?:[vx]-for|\*ngFor)$/, ADVICE.for],
  [/^\*ngSwitchCase$/, ADVICE.case],
  [/^[vx]-show$/, ADVICE.show],
  [/^(?:[vx]-text|v-html)$/, ADVICE.text],
  [/^(?:v-model|bind:.+|\[\(.+\)\])$/, ADVICE.model],
  [/^[vx]-bind:(.+)$/, ADVICE.bind],
  [/^\[(.+)\]$/, ADVICE.bind],
  [/^(?:[vx]-)?on:(.+)$/, ADVICE.on],
  [/^\((.+)\)$/, ADVICE.on],
];

/** @type {Record<string, string>} By the first character of a foreign attribute. */
const FRAMEWORKS = { v: 'Vue', x: 'Alpine', '*': 'Angular', '[': 'Angular', '(': 'Angular', o: 'Svelte', b: 'Svelte' };

/** @type {Record<string, Advice | undefined>} */
const BLOCKS = { ...ADVICE, each: ADVICE.for, 'else if': ADVICE.elseIf };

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
  if (!FRAMEWORKS[name[0]]) return undefined;
  for (const [pattern, advise] of ATTRIBUTES) {
    const match = pattern.exec(name);
    if (match) return foreign(name, FRAMEWORKS[name[0]], advise(value, match[1]));
  }
  return undefined;
}

/**
 * @param {string} source
 * @param {Report} report
 */
export function checkForeignText(source, report) {
  for (const { offset, text, framework, keyword } of findForeignText(source)) {
    report(offset, foreign(text, framework, (BLOCKS[keyword] ?? ADVICE.state)(null)));
  }
}
