// Overrules the errors that come from the validator's known bugs.
//
// The same validator judges a copy with those bugs' triggers taken out, and an error that is gone from the copy was a
// false alarm. That needs only codes and positions, so it holds for any engine.
import { linesOf } from './edits.js';
import { lastStartingBy } from './regions.js';
import { repair } from './validator-workarounds.js';

/** @typedef {{code: string, severity: string, span: {line: number, col: number}}} Diagnostic */

/**
 * @template {Diagnostic} D
 * @param {string} template
 * @param {D[]} diagnostics The validator's, for this template.
 * @param {(source: string) => Diagnostic[]} validate
 * @param {string[]} names Those that the case defines. A signal may be called `ref`.
 * @returns {(D & {overruled: boolean})[]} The same diagnostics in the same order. Only errors are overruled.
 */
export function overrule(template, diagnostics, validate, names = []) {
  const errors = diagnostics.filter(isError);
  const falseAlarms = new Set(errors.length > 0 ? findFalseAlarms(template, errors, validate, names) : []);
  return diagnostics.map((diagnostic) => ({ ...diagnostic, overruled: falseAlarms.has(diagnostic) }));
}

/** @param {Diagnostic} diagnostic */
const isError = ({ severity }) => severity === 'error';

/**
 * @param {string} template @param {Diagnostic[]} errors
 * @param {(source: string) => Diagnostic[]} validate @param {string[]} names
 */
function findFalseAlarms(template, errors, validate, names) {
  const repaired = repair(template, names);
  if (repaired.text === template) return [];
  const before = locate(errors, linesOf(template).offsetOf);
  const { offsetOf } = linesOf(repaired.text);
  const after = locate(validate(repaired.text).filter(isError), (span) => repaired.originalOffset(offsetOf(span)));

  const gone = without(before, after).sort((a, b) => a.start - b.start);
  // A false alarm can hide a real error, as `{{` in a comment hides the next interpolation. It then stands in for it.
  const standIns = new Set(without(after, before).map(({ start }) => Math.max(0, lastStartingBy(gone, start))));
  return gone.filter((_, index) => !standIns.has(index)).map(({ error }) => error);
}

/** @param {Diagnostic[]} errors @param {(span: Diagnostic['span']) => number} offsetOf */
function locate(errors, offsetOf) {
  return errors.map((error) => {
    const start = offsetOf(error.span);
    return { error, start, key: `${error.code} ${start}` };
  });
}

/** @template {{key: string}} T @param {T[]} items @param {T[]} others */
function without(items, others) {
  const keys = new Set(others.map(({ key }) => key));
  return items.filter(({ key }) => !keys.has(key));
}
