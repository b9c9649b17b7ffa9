// Reports expressions that the language lacks, and names that the context lacks.

import { excerpt } from '../runtime/shared/diagnostics.js';
import { remedyFor } from './advice.js';
import { CODES, CONFIDENCE, WARNING } from './codes.js';
import { inspect } from './inspect.js';
import { Speller } from './spelling.js';

/** @import { Finding, Report } from './codes.js' */

/**
 * @typedef {{has(name: string): boolean, keys(): Iterable<string>}} LoopNames
 * @typedef {(source: string, offset: number, loopNames: LoopNames) => void} CheckExpression
 */

const ROW_VARIABLE = /^\$(?:index|first|last|even|odd)$/;
const GLOBAL = /^(?:Math|JSON|Number|String|Boolean|Date|Object|Array|Intl|parseInt|parseFloat|window|document|this)$/;

/**
 * @param {object | null | undefined} context Without one, names are not checked.
 * @param {Report} report
 * @returns {CheckExpression}
 */
export function expressionChecker(context, report) {
  const keys = context ? Object.keys(context) : [];
  const speller = new Speller();
  return (source, offset, loopNames) => {
    const { syntax, blocked, names } = inspect(source);
    const code = CODES.EXPR_UNSUPPORTED;
    if (syntax) {
      report(offset, {
        code,
        message: `${excerpt(source)} is not supported: ${syntax}.`,
        suggestion: remedyFor(source),
      });
    }
    for (const access of blocked) {
      const suggestion = 'Read a property of the data, by name or by index: {{ user.name }} or {{ rows[0] }}';
      report(offset, { code, message: `${excerpt(source)} uses ${access}, which is blocked.`, suggestion });
    }
    if (!context) return;
    for (const name of names) {
      if (name in context || name in {} || name === '$event' || name === '$el' || loopNames.has(name)) continue;
      report(offset, unbound(name, speller.nearest(name, [keys, loopNames.keys()])));
    }
  };
}

/**
 * @param {string} name
 * @param {string | undefined} near
 * @returns {Finding}
 */
function unbound(name, near) {
  return {
    code: CODES.UNBOUND_REF,
    severity: WARNING,
    confidence: near === undefined ? CONFIDENCE.LOW : CONFIDENCE.MEDIUM,
    message: `${excerpt(name)} is not in the context that was given.`,
    suggestion: adviceOnName(name, near),
  };
}

/**
 * @param {string} name
 * @param {string | undefined} near
 */
function adviceOnName(name, near) {
  if (ROW_VARIABLE.test(name)) return `Inside a loop ${name} is defined, and this warning can be ignored.`;
  if (GLOBAL.test(name)) {
    return 'There are no globals. Use operators and methods of the value: {{ +text }}, {{ price.toFixed(2) }}';
  }
  if (near !== undefined && /^[\w$]{1,80}$/.test(near)) return `Did you mean ${near}?`;
  return 'Use a name from the context or from an enclosing loop. An unknown name is undefined and prints nothing.';
}
