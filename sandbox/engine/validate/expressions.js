// Reports expressions that the language lacks, and names that the context lacks.

import { excerpt } from '../runtime/shared/diagnostics.js';
import { REMEDY } from './advice.js';
import { CODES, CONFIDENCE, WARNING } from './codes.js';
import { inspect } from './inspect.js';
import { Speller } from './spelling.js';

/** @import { Finding, Report } from './codes.js' */

/**
 * @typedef {{has(name: string): boolean, keys(): Iterable<string>}} LoopNames
 * @typedef {(source: string, offset: number, loopNames: LoopNames) => void} CheckExpression
 */

/** A huge context would be repeated in every warning. */
const LONGEST_LIST = 2000;

/**
 * @param {object | null | undefined} context Without one, names are not checked.
 * @param {Report} report
 * @returns {CheckExpression}
 */
export function expressionChecker(context, report) {
  const keys = context ? Object.keys(context) : [];
  const speller = new Speller();
  const known = `Add it to the context, or use one of its keys: ${keys.join(', ').slice(0, LONGEST_LIST) || 'it has none'}.`;
  return (source, offset, loopNames) => {
    const { syntax, blocked, names } = inspect(source);
    const code = CODES.EXPR_UNSUPPORTED;
    if (syntax) {
      report(offset, { code, message: `${excerpt(source)} is not supported: ${syntax}.`, suggestion: REMEDY });
    }
    for (const access of blocked) {
      report(offset, { code, message: `${excerpt(source)} uses ${access}, which is blocked.`, suggestion: REMEDY });
    }
    if (!context) return;
    for (const name of names) {
      if (name in context || name in {} || name === '$event' || name === '$el' || loopNames.has(name)) continue;
      report(offset, unbound(name, speller.nearest(name, [keys, loopNames.keys()]), known));
    }
  };
}

/**
 * @param {string} name
 * @param {string | undefined} near
 * @param {string} otherwise The suggestion when no name is near.
 * @returns {Finding}
 */
function unbound(name, near, otherwise) {
  return {
    code: CODES.UNBOUND_REF,
    severity: WARNING,
    confidence: near === undefined ? CONFIDENCE.LOW : CONFIDENCE.MEDIUM,
    message: `${excerpt(name)} is not in the context that was given.`,
    suggestion: near && near.length <= 80 ? `Did you mean ${near}?` : otherwise,
  };
}
