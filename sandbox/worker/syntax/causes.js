// Finds the mistakes that can explain why a template failed. In doubt it names none.
import { linesOf } from './edits.js';
import { expressionsOf, loopsAround, nodesIn, textOf } from './expressions.js';
import { callOf, isFunction, isVariable, memberName, nodesOf } from './javascript.js';
import { lastStartingBy } from './regions.js';
import { rightForm } from './right-forms.js';
import { startTags } from './scan.js';
import { ACTIONS } from '../protocol.js';

/** @import {Expression} from './expressions.js' */
/** @import {Node} from './javascript.js' */
/** @import {Span} from './scan.js' */
/** @import {Variant} from '../protocol.js' */
/** @typedef {{name: string, text: string, fix: string, caught: boolean}} Cause */
/** @typedef {{line: number, col: number}} Position */
/**
 * @typedef {object} Findings
 * @property {(Position & {code: string, severity: string, overruled: boolean})[]} diagnostics
 * @property {(Position & {name: string, framework: string})[]} idioms
 * @property {{code: string, expression?: string}[]} notes
 */
/** @typedef {{name: string, span?: Span, to?: string}} Misuse The right form has `to` in place of the span. */

const LONGEST_TEXT = 120;
/** These change nothing that a user sees. */
const HARMLESS_NOTE = /^BN_(?:HYDRATE_|FOR_DUPLICATE_TRACK_KEY|UNSAFE_URL)/;
const HARMLESS_IDIOM = /^(?:[vx]-(?:cloak|once|data|ref|transition)|key=|#name|<|import |(?:transition|animate|in|out):)/;
const END_OF_BLOCK = /^(?:\{\/[a-z]|@end|\{\()/;
/** They do nothing here, and would have shown nothing elsewhere. */
const HARMLESS_NAMES = new Set(['undefined', 'console']);
const LOOP_NAMES = new Set(['$index', '$first', '$last', '$even', '$odd']);
const JAVASCRIPT_NAMES = new Set(Object.getOwnPropertyNames(globalThis));
/** @type {Record<string, string>} */
const MEANT = { event: '$event', e: '$event', this: '$el', index: '$index' };
/** It prints as `[object Object]`. */
const CLASS_OBJECT = ':class="{…}" (vue)';
const PATH = /^\s*([\w$]+)(\(\))?(?:\.[\w$.]+)?\s*$/;
/** Calling the signal first would not mend these. */
const WRITES = /^(?:push|pop|shift|unshift|splice|update|mutate)$/;

/**
 * One cause of each name, in the order of the source.
 * @param {string} template
 * @param {Variant[]} variants
 * @param {Findings} findings
 * @returns {Cause[]}
 */
export function causesOf(template, variants, { diagnostics, idioms, notes }) {
  const { offsetOf } = linesOf(template);
  const { computed = {}, handlers = [], functions = {} } = variants[0].data;
  const callable = new Set([...signalsOf(variants), ...handlers, ...Object.keys(functions)]);
  /** @param {string} name @param {string} text @param {boolean} caught @returns {Cause} */
  const cause = (name, text, caught) => ({ name, text, fix: rightForm(name, text, callable), caught });

  // The template never ran, and what else looks wrong may follow from these, as a name that `v-for` was to bind does.
  const errors = diagnostics.filter(({ severity, overruled }) => severity === 'error' && !overruled);
  if (errors.length) return firstOfEach(errors, 'code').map((error) => cause(error.code, textAt(template, offsetOf(error)), true));

  const expressions = expressionsOf(template);
  const harmful = firstOfEach(idioms.filter(({ name }) => !HARMLESS_IDIOM.test(name) && !END_OF_BLOCK.test(name)), 'name');
  const warned = new Set(diagnostics.filter(({ code }) => code === 'BN_E_UNBOUND_REF').map(offsetOf));
  const isCaught = (/** @type {string} */ name, /** @type {Span} */ { start }) => name === 'unknown_name' && warned.has(start);
  const misused = misuses(template, expressions, variants, idioms.length > 0).map(({ name, span, to, whole }) => {
    const text = textOf(template, whole);
    if (text.length > LONGEST_TEXT) return { name, text: text.slice(0, LONGEST_TEXT), fix: '', caught: isCaught(name, whole) };
    const fix = span ? template.slice(whole.start, span.start) + to + template.slice(span.end, whole.end) : '';
    return { name, text, fix: name === CLASS_OBJECT ? rightForm(name, text, callable) : fix, caught: isCaught(name, whole) };
  });
  const reported = notes.flatMap(({ code, expression }) => {
    const place = expressions.find((one) => textOf(template, one).trim() === expression?.trim());
    // An error in a computed is the case's own. A list that is not one is explained by the misuse in it.
    const isExplained = code === 'BN_FOR_NON_ARRAY' && misused.some(({ text }) => text.startsWith('@for'));
    if (HARMLESS_NOTE.test(code) || isExplained || Object.values(computed).includes(expression ?? '')) return [];
    return [cause(code, place ? textOf(template, place.whole).slice(0, LONGEST_TEXT) : '', false)];
  });
  return firstOfEach(
    [
      ...harmful.map((idiom) => cause(`${idiom.name} (${idiom.framework})`, textAt(template, offsetOf(idiom)), false)),
      ...misused,
      ...reported,
    ],
    'name',
  );
}

/** @param {Variant[]} variants */
const signalsOf = (variants) => new Set(variants.flatMap(({ data }) => Object.keys({ ...data.state, ...data.computed })));

/** @template T @param {T[]} items @param {keyof T} key */
function firstOfEach(items, key) {
  const seen = new Set();
  return items.filter((item) => !seen.has(item[key]) && seen.add(item[key]));
}

/** The attribute, the braces or else the line that starts at an offset. @param {string} template @param {number} offset */
function textAt(template, offset) {
  const tags = startTags(template);
  const attribute = tags[lastStartingBy(tags, offset)]?.attributes.find(({ start }) => start === offset);
  const start = offset >= 2 && template.startsWith('{{', offset - 2) ? offset - 2 : offset;
  const rest = template.slice(start, Math.min(attribute?.end ?? Infinity, start + LONGEST_TEXT));
  return attribute ? rest : (/^\$?\{[^{}]*\}|^\{\{.*?\}\}+|^.[^<\n]*/s.exec(rest)?.[0].trimEnd() ?? '');
}

/**
 * What the runtime lets pass in silence: names that it does not know, and signals and functions that are not called.
 * @param {string} template @param {Expression[]} expressions @param {Variant[]} variants
 * @param {boolean} drifts Another framework's syntax may have been meant to bind a name.
 * @returns {(Misuse & {whole: Span})[]}
 */
function misuses(template, expressions, variants, drifts) {
  const { handlers = [], functions = {} } = variants[0].data;
  const signals = signalsOf(variants);
  const values = new Set(variants.flatMap(({ data }) => Object.keys(data.context ?? {})));
  const acts = variants.some(({ assertions = [], steps = [] }) => [...assertions, ...steps].flat().some(({ kind }) => ACTIONS.has(kind)));

  /** @param {Node} node @param {Expression} expression @returns {Misuse | undefined} */
  function misuseOf(node, expression) {
    const isHandler = expression.role === 'handler';
    if (node.type === 'IfStatement' || node.operator === 'typeof') return { name: 'unknown_name' };
    if (node.type === 'ObjectExpression' && expression.attribute?.name === ':class' && isWhole(node)) {
      return { name: CLASS_OBJECT };
    }
    const name = node.type === 'ThisExpression' ? 'this' : isVariable(node) && node.name;
    if (!name || HARMLESS_NAMES.has(name) || name in Object.prototype || isGuard(template, node)) return undefined;
    const loops = [...loopsAround(expression)];
    if (loops.some(({ item }) => item === name) || (loops.length && LOOP_NAMES.has(name))) return undefined;
    if (signals.has(name)) return uncalledSignal(node, functions);
    if (handlers.includes(name) || Object.hasOwn(functions, name)) {
      const isUncalled = isHandler ? isDiscarded(node) : Object.hasOwn(functions, name) && !callOf(node) && !isArgument(node);
      return isUncalled ? { name: 'uncalled_handler', span: node, to: `${name}()` } : undefined;
    }
    if (values.has(name) || (isHandler && (name === '$event' || name === '$el'))) return undefined;
    if (drifts && !JAVASCRIPT_NAMES.has(name) && !isHandler) return undefined;
    return { name: 'unknown_name', ...meant(template, node, name, expression, loops.length > 0) };
  }

  return expressions.flatMap((expression) => {
    // A handler is no cause if nothing can fire it, and a modifier makes it wait for an event that never comes.
    if (expression.role === 'handler' && (!acts || expression.attribute?.name.includes('.'))) return [];
    // Every answer is read, and most expressions are a plain path, which need not be parsed.
    const [, root, isCalled] = PATH.exec(textOf(template, expression)) ?? [];
    if (root && (loopsAround(expression).next().value?.item === root || (signals.has(root) ? isCalled : values.has(root)))) return [];
    const nodes = nodesIn(template, expression);
    // The runtime refuses these, and says so itself.
    if (nodes.some((node) => isFunction(node) || /^(?:Assignment|Update|Chain)Expression|^TemplateLiteral/.test(node.type))) return [];
    return nodes.flatMap((node) => {
      const misuse = misuseOf(node, expression);
      return misuse ? [{ ...misuse, whole: expression.whole }] : [];
    });
  });
}

/** @param {Node} node */
const isWhole = (node) => node.parent?.type === 'ExpressionStatement';

/** @param {Node} node */
const isArgument = (node) => Boolean(node.parent?.arguments?.includes(node));

/** As in `user && user().name`, which works. @param {string} template @param {Node} node */
function isGuard(template, node) {
  const { operator, left, right, test, consequent } = /** @type {Node} */ (node.parent);
  const guarded = operator === '&&' && left === node ? right : test === node && consequent;
  return Boolean(guarded) && textOf(template, guarded).startsWith(`${node.name}(`);
}

/** Whether nothing is done with a value. @param {Node} node @returns {boolean} */
function isDiscarded(node) {
  const parent = /** @type {Node} */ (node.parent);
  const isResult = parent.type === 'LogicalExpression' ? parent.right === node : parent.consequent === node || parent.alternate === node;
  return parent.type === 'ExpressionStatement' || (isResult && isDiscarded(parent));
}

/** @param {Node} node @param {Record<string, string>} functions @returns {Misuse | undefined} */
function uncalledSignal(node, functions) {
  const parent = /** @type {Node} */ (node.parent);
  const member = parent.object === node ? memberName(parent) : '';
  if (callOf(node) || member === 'set' || member === 'peek') return undefined;
  // `set` calls a function that it is given, and so may one of the case's own.
  if (isArgument(node) && (memberName(parent.callee) === 'set' || takesASignal(functions[parent.callee.name], parent.arguments.indexOf(node)))) {
    return undefined;
  }
  const name = 'uncalled_signal';
  if (WRITES.test(member)) return { name };
  const span = member === 'value' ? parent : (member === 'get' && callOf(parent)) || node;
  return { name, span, to: `${parent.shorthand ? `${node.name}: ` : ''}${node.name}()` };
}

/** Whether a function of the case may use its parameter as a signal. @param {unknown} source @param {number} index */
function takesASignal(source, index) {
  if (typeof source !== 'string') return false;
  const nodes = nodesOf(`(${source}\n)`);
  const parameter = nodes.find(isFunction)?.params[index];
  const uses = nodes.filter((node) => node !== parameter && isVariable(node) && node.name === parameter?.name);
  // One that it never reads cannot matter.
  return !uses.length || uses.some((use) => callOf(use) || /^(?:set|peek)$/.test(memberName(use.parent)));
}

/**
 * What an unknown name stands for, if that is plain.
 * @param {string} template @param {Node} node @param {string} name @param {Expression} expression @param {boolean} inLoop
 * @returns {{span?: Span, to?: string}}
 */
function meant(template, node, name, { role }, inLoop) {
  const call = callOf(node);
  const [argument] = call?.arguments ?? [];
  const text = argument && textOf(template, argument);
  const operand = argument && (/^(?:Binary|Logical|Conditional)/.test(argument.type) ? `(${text})` : text);
  if (call && argument && /^(?:Number|parseFloat|parseInt)$/.test(name)) return { span: call, to: `+${operand}` };
  if (call && argument && name === 'String') return { span: call, to: `('' + ${operand})` };
  if (role === '@case' && isWhole(node)) return { span: node, to: `'${name}'` };
  const applies = Object.hasOwn(MEANT, name) && (name === 'index' ? inLoop : role === 'handler');
  return applies ? { span: node, to: MEANT[name] } : {};
}
