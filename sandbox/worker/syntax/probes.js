// Makes a copy of an answer that reports which of its parts are reached, and which values some expressions take.
import { isNothing } from './code-mutants.js';
import { applyEdits } from './edits.js';
import { quote } from './expressions.js';
import { isFunction } from './javascript.js';
import { isBranch, isIdle, spanOf } from './markup-mutants.js';

/** @import {Answer} from './answer.js' */
/** @import {Node} from './javascript.js' */
/** @import {Span} from './scan.js' */
/**
 * It is written `at` an offset, by default its start. `unreached` says what is wrong if no variant gets there. A probe without it is no finding of its own.
 * `whole` takes in a branch's condition.
 * @typedef {Span & {form: keyof typeof FORMS, at?: number, whole?: Span, unreached?: string}} Probe
 */

/** The function of the case that takes a probe's number and a value, and gives the value back. */
export const PROBE = 'bnEvalsProbe';

/** What goes before a probe's span and after it. */
const FORMS = {
  value: (/** @type {number} */ id) => [`${PROBE}(${id},(`, '))'],
  markup: (/** @type {number} */ id) => [`{{${PROBE}(${id})}}`, ''],
  statements: (/** @type {number} */ id) => [`${PROBE}(${id});`, ''],
  statement: (/** @type {number} */ id) => [`{${PROBE}(${id});`, '}'],
};

// An app's markup sees only the names that its script gives it, and those that every object inherits.
const FOR_AN_APP = `<script type="module">import { ${PROBE} as record } from 'data';
Object.defineProperty(Object.prototype, '${PROBE}', { value: (id, value) => (record(id, Object(value) === value ? {} : value), value) });</script>`;

/** The parts of an answer that a case may never reach. @param {Answer} answer @returns {Probe[]} */
export function branchesOf({ source, blocks, code }) {
  /** @type {Probe[]} */
  const found = blocks
    .filter((block) => isBranch(source, block))
    .map(({ body, whole, directive }) => ({ ...body, whole, form: 'markup', unreached: `nothing ever shows the branch ${quote(source, directive ?? body)}` }));
  for (const { expression, nodes } of code) {
    if (expression?.role === 'handler' && !isIdle(expression.attribute?.name ?? '', source.slice(expression.start, expression.end))) {
      found.push({ ...spanOf(expression.whole), form: 'statements', unreached: `no step fires ${quote(source, expression.whole)}`, at: expression.start });
    }
    found.push(...nodes.flatMap((node) => branchesIn(source, node)));
  }
  return found;
}

/** @param {string} source @param {Node} node @returns {Probe[]} */
function branchesIn(source, node) {
  /** @param {Node | null} part @param {string} [unreached] @returns {Probe[]} */
  function probe(part, unreached) {
    if (!part) return [];
    if (part.type === 'BlockStatement') return [{ ...spanOf(part), form: 'statements', at: part.start + 1, unreached }];
    return [{ ...spanOf(part), form: part.type.endsWith('Statement') ? 'statement' : 'value', unreached }];
  }
  if (isFunction(node)) return probe(node.body, `nothing ever calls ${quote(source, node)}`);
  // What is caught may be something that no step can cause.
  if (node.type === 'CatchClause') return probe(node.body, node.param ? `nothing ever reaches ${quote(source, node)}` : undefined);
  if (node.type === 'LogicalExpression') {
    return probe(node.right, isNothing(node.right) ? undefined : `nothing ever reaches the end of ${quote(source, node)}`);
  }
  if (node.type !== 'ConditionalExpression' && node.type !== 'IfStatement') return [];
  const test = quote(source, node.test);
  return [...probe(node.consequent, `${test} is never true`), ...probe(node.alternate, `${test} is never false`)];
}

/** @param {Answer} answer @param {Probe[]} probes Each is numbered by its index. */
export function withProbes({ source, isApp }, probes) {
  const nested = probes
    .map(({ form, start, end, at = start }, id) => {
      // A call's argument cannot end in a semicolon.
      const last = form === 'value' ? start + source.slice(start, end).search(/;?\s*$/) : end;
      return { at, last, texts: FORMS[form](id), isValue: form === 'value' };
    })
    .sort((a, b) => a.at - b.at || Number(a.isValue) - Number(b.isValue) || b.last - a.last);
  const closers = nested.map(({ last, texts }) => ({ start: last, end: last, text: texts[1] })).reverse();
  const openers = nested.map(({ at, texts }) => ({ start: at, end: at, text: texts[0] }));
  const { text } = applyEdits(source, [...closers, ...openers]);
  return isApp ? text.replace(/(?=<script\b)/i, () => FOR_AN_APP) : text;
}
