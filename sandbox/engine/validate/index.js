// The bundled stand-in for @basenative/validate.

import { findInterpolations } from '../runtime/shared/interpolation.js';
import { matchLoopHeader } from '../runtime/shared/loop-header.js';
import { CONFIDENCE, ERROR } from './codes.js';
import { DirectiveChecker } from './directives.js';
import { expressionChecker } from './expressions.js';
import { checkForeignText } from './foreign.js';
import { readTags } from './tags.js';

export { CODES, CONFIDENCE, ERROR, WARNING } from './codes.js';

/** @import { Finding, Report } from './codes.js' */
/** @import { Tag } from './tags.js' */
/** @typedef {Required<Finding> & {span: {line: number, col: number}}} Diagnostic */

/**
 * Checks a template's text without running it, in time that is linear in its length.
 * @param {unknown} template
 * @param {{context?: object | null}} [options] With a context, names that it lacks get a warning.
 * @returns {{valid: boolean, diagnostics: Diagnostic[]}}
 */
export function validateTemplate(template, { context } = {}) {
  const source = String(template ?? '');
  /** @type {{offset: number, finding: Finding}[]} */
  const found = [];
  /** @type {Report} */
  const report = (offset, finding) => {
    found.push({ offset, finding });
  };
  const checkExpression = expressionChecker(context, report);

  checkForeignText(source, report);
  const tags = readTags(source);
  const directives = new DirectiveChecker(checkExpression, report);
  for (const tag of tags) directives.check(tag);
  // Interpolations are found without regard to tags, so each may use the item of any loop.
  const loopNames = everyLoopName(tags);
  for (const { start, source: expression } of findInterpolations(source)) checkExpression(expression, start, loopNames);

  const diagnostics = locate(source, found);
  return { valid: diagnostics.every(({ severity }) => severity !== ERROR), diagnostics };
}

/** @param {Tag[]} tags */
function everyLoopName(tags) {
  const loops = tags.flatMap((tag) => tag.attributes).filter(({ name }) => name === '@for');
  return new Set(loops.flatMap(({ value }) => matchLoopHeader(value ?? '')?.item ?? []));
}

/**
 * Puts findings in source order and gives each a line and a column, in UTF-16 code units.
 * @param {string} source
 * @param {{offset: number, finding: Finding}[]} found
 * @returns {Diagnostic[]}
 */
function locate(source, found) {
  let line = 1;
  let lineStart = 0;
  let at = 0;
  return found
    .sort((a, b) => a.offset - b.offset)
    .map(({ offset, finding: { code, severity = ERROR, message, suggestion, confidence = CONFIDENCE.HIGH } }) => {
      while (at < offset) {
        if (source[at++] !== '\n') continue;
        line++;
        lineStart = at;
      }
      return { code, severity, message, suggestion, span: { line, col: offset - lineStart + 1 }, confidence };
    });
}
