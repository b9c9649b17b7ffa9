// Breaks the code of a reference answer, in its markup and in an app's scripts, as a careless answer would be broken.
// A change that seldom alters behaviour is not made, since a finding that no check can mend wastes a person's time.
import { loopsAround, quote, textOf } from './expressions.js';
import { callOf, isFunction, isVariable, memberName } from './javascript.js';
import { constant, isAnother, isIdle, replaced, spanOf } from './markup-mutants.js';

/** @import {Answer, Code} from './answer.js' */
/** @import {Node} from './javascript.js' */
/** @import {Mutation} from './markup-mutants.js' */
/** @import {Span} from './scan.js' */
/** @typedef {Answer & Code & {text: (span: Span) => string, shown: (span: Span) => string}} Place */

const OPTIONAL_METHOD = /^(?:trim|to(?:Locale)?(?:Lower|Upper)Case|toFixed|toLocaleString|padStart|filter|sort|toSorted|reverse|toReversed)$/;
const OPTIONAL_MATH = /^Math\.(?:min|max|round|floor|ceil|abs)$/;
/** Without these nothing works, or nothing changes. */
const NOT_A_JOB = /^(?:hydrate|console\.\w+|[\w$]+\.(?:preventDefault|stopPropagation))\(/;
/** @type {Record<string, string>} */
const MIXED_UP = { some: 'every', every: 'some' };

/** @param {Answer} answer @returns {Mutation[]} */
export function codeMutations(answer) {
  const text = (/** @type {Span} */ span) => textOf(answer.source, span);
  const shown = (/** @type {Span} */ span) => quote(answer.source, span);
  return answer.code.flatMap((code) => {
    const place = { ...answer, ...code, text, shown };
    // A broken `while` may never end, and would hold up the check until its limit.
    const loops = code.nodes.filter(({ type }) => type.endsWith('WhileStatement'));
    const nodes = code.nodes.filter((node) => !loops.some(({ start, end }) => start <= node.start && node.end <= end));
    return nodes.flatMap((node) => BREAKERS[node.type]?.(node, place) ?? []);
  });
}

/** @type {Record<string, ((node: Node, place: Place) => Mutation[]) | undefined>} */
const BREAKERS = {
  LogicalExpression: dropASide,
  ConditionalExpression: fixTheChoice,
  IfStatement: fixTheChoice,
  BinaryExpression: (node, place) => [...moveTheBoundary(node, place), ...dropAnOperand(node, place)],
  CallExpression: (node, place) => [...changeTheMethod(node, place), ...changeTheArguments(node, place)],
  ArrayExpression: addAtTheOtherEnd,
  ExpressionStatement: removeTheStatement,
  Identifier: hardCode,
  ImportSpecifier: hardCodeTheImport,
};

/** @param {Node} node @returns {boolean} */
const isLiteral = (node) =>
  node.type === 'Literal' || node.name === 'undefined' || (node.elements ?? node.properties)?.length === 0 ||
  (node.type === 'UnaryExpression' && isLiteral(node.argument));

/** Whether a value is `''`, `0`, `[]` or the like, which stands for nothing. @param {Node} node */
export const isNothing = (node) => isLiteral(node) && !node.value && !node.argument;

/** Writes a node's part in its place. @param {Node} node @param {Node} part @param {Place} place */
function reducedTo(node, part, { text }) {
  const isLoose = /^(?:Conditional|Logical|Binary|Sequence|Assignment|Object|Unary|Await|ArrowFunction)Expression/.test(part.type);
  const standsAlone = /^(?:Expression|If)Statement$/.test(node.parent?.type ?? '') && part.type !== 'ObjectExpression';
  return replaced(node, isLoose && !standsAlone ? `(${text(part)})` : text(part));
}

/** @param {Node} node @param {Place} place @returns {Mutation[]} */
function dropASide(node, place) {
  const { left, right, operator } = node;
  const isAnd = operator === '&&';
  /** @param {Node} side @param {Node} other @returns {Mutation} */
  const drop = (side, other) => ({
    ...spanOf(side),
    what: `drop ${place.shown(side)} from ${place.shown(node)}`,
    edits: () => reducedTo(node, other, place),
    watch: side,
    differs: (value) => (isAnd ? !value : Boolean(value)),
  });
  // `list || []` is as good as its left side.
  if (isNothing(right)) return [];
  // `user && user.name` only guards against null. In `name && name.length < 3`, the guard decides.
  const isGuard = isAnd && place.text(right).startsWith(`${place.text(left)}.`) && !/^[<!]/.test(right.operator ?? '');
  const isStatement = node.parent?.type === 'ExpressionStatement' && (place.expression?.role ?? 'handler') === 'handler';
  const isPlain = isAnd && (isLiteral(right) || (isGuard && right.type === 'MemberExpression'));
  // In `a && b && c`, dropping `a` and dropping `b` each tell more than dropping both.
  return [...(isGuard || left.operator === operator ? [] : [drop(left, right)]), ...(isStatement || isPlain ? [] : [drop(right, left)])];
}

/** @param {Node} node @param {Place} place @returns {Mutation[]} */
function fixTheChoice(node, place) {
  const { test, consequent, alternate } = node;
  if (isLiteral(test)) return [];
  return [true, false].map((always) => ({
    ...spanOf((always ? alternate : consequent) ?? test),
    what: `make ${place.shown(test)} always ${always}`,
    edits: () => replaced(test, String(always)),
    watch: test,
    differs: (value) => Boolean(value) !== always,
  }));
}

/** @param {Node} node @param {Place} place @returns {Mutation[]} */
function moveTheBoundary(node, { text, shown }) {
  const { left, right, parent } = node;
  if (!/^[<>]=?$/.test(node.operator)) return [];
  // At the boundary, a sort and a choice between the operands give the same either way.
  const isClamp = parent?.test === node && [parent.consequent, parent.alternate].some((one) => one && [text(left), text(right)].includes(text(one)));
  const sorts = ancestors(node).some((one) => /^(?:sort|toSorted)$/.test(memberName(one.callee)));
  if (isClamp || sorts || (right.value === 0 && memberName(left) === 'length')) return [];
  const between = { start: left.end, end: right.start };
  const spelt = text(between).replace(/(<|>|&[lg]t;)=?/, node.operator.endsWith('=') ? '$1' : '$1=');
  const what = `move the boundary of ${shown(node)} by one`;
  return [{ ...between, what, edits: () => replaced(between, spelt) }];
}

/** @param {Node} node @param {Place} place @returns {Mutation[]} */
function dropAnOperand(node, place) {
  const { left, right, operator } = node;
  const sides = operator === '*' ? [[left, right], [right, left]] : '+-/'.includes(operator) ? [[right, left]] : [];
  return sides
    .filter(([side, other]) => !isLiteral(side) && !isLiteral(other))
    .map(([side, other]) => ({
      ...spanOf(side),
      what: `drop ${place.shown(side)} from ${place.shown(node)}`,
      edits: (first) => (typeof first === 'number' ? reducedTo(node, other, place) : undefined),
      watch: side,
      differs: (value) => value !== ('*/'.includes(operator) ? 1 : 0),
    }));
}

/** @param {Node} node @param {Place} place @returns {Mutation[]} */
function changeTheMethod(node, place) {
  const { callee, arguments: given } = node;
  const method = memberName(callee);
  const { text, shown } = place;
  if (OPTIONAL_MATH.test(text(callee))) {
    const kept = given.length === 1 ? given[0] : given.length === 2 && given.some(isLiteral) && given.find((/** @type {Node} */ one) => !isLiteral(one));
    return kept && kept.type !== 'SpreadElement' ? [{ ...spanOf(callee), what: `leave out ${text(callee)} in ${shown(node)}`, edits: () => reducedTo(node, kept, place) }] : [];
  }
  if (/^set(?:Timeout|Interval)$/.test(text(callee)) && given[1] && !isNothing(given[1])) {
    const delay = given[1];
    return Object.entries({ halve: 0.5, double: 2 }).map(([verb, factor]) => ({
      ...spanOf(delay),
      what: `${verb} the delay ${shown(delay)}`,
      edits: () => replaced(delay, isLiteral(delay) ? String(delay.value * factor) : `(${text(delay)}) * ${factor}`),
    }));
  }
  if (!method) return [];
  const name = spanOf(callee.property);
  const tail = { start: name.start - 1 - Number(callee.optional), end: node.end };
  /** @param {string} what @param {Span} span @param {string} to @returns {Mutation} */
  const change = (what, span, to) => ({ ...name, what: `${what} in ${shown(node)}`, edits: () => replaced(span, to) });
  const omit = change(`leave out .${method}()`, tail, '');
  if (method === 'filter') return [omit, change('keep nothing', tail, `${text(tail)}.slice(0, 0)`)];
  if (OPTIONAL_METHOD.test(method) || (method === 'slice' && given.length)) return [omit];
  if (method === 'find') return [change('take the first', tail, '.at(0)')];
  if (Object.hasOwn(MIXED_UP, method)) return [change(`use ${MIXED_UP[method]}`, name, MIXED_UP[method])];
  if (method !== 'includes') return [];
  if (callee.object.elements?.every((/** @type {Node | null} */ one) => one?.type === 'Literal')) {
    return callee.object.elements.map((/** @type {Node} */ one) => ({ ...change(`forget ${shown(one)}`, one, 'null'), ...spanOf(one) }));
  }
  const { edits, ...rest } = given[0]?.type === 'Literal' ? change('accept any text', tail, '.length') : change('match only the start', name, 'startsWith');
  return [{ ...rest, watch: callee.object, edits: (first) => (typeof first === 'string' ? edits(first) : undefined) }];
}

/** A call that does something gets a constant, or the first row's argument. @param {Node} node @param {Place} place @returns {Mutation[]} */
function changeTheArguments(node, place) {
  const { callee } = node;
  const { expression, source, shown } = place;
  const isOwn = callee.type === 'Identifier' && !(callee.name in globalThis);
  if ((expression && expression.role !== 'handler') || !(isOwn || memberName(callee) === 'set')) return [];
  const values = node.arguments.flatMap((/** @type {Node} */ one) => one.properties?.flatMap((/** @type {Node} */ entry) => (entry.shorthand ? [] : (entry.value ?? []))) ?? one);
  return values.flatMap((/** @type {Node} */ value) => {
    if (isLiteral(value) || isFunction(value) || value.type === 'SpreadElement') return [];
    const names = variablesIn(value, place);
    const loop = expression && [...loopsAround(expression)].find(({ item }, depth) => names.some(({ name }) => name === item || (name === '$index' && !depth)));
    if (loop) {
      const firstRow = new Map([[loop.item, `(${place.text(loop.list)})[0]`], ['$index', '0']]);
      const edits = () => names.flatMap((one) => (firstRow.has(one.name) && !one.parent?.shorthand ? replaced(one, String(firstRow.get(one.name))) : []));
      // The list stands in other quotes than the handler, maybe.
      return /['"]/.test(place.text(loop.list)) ? [] : [{ ...spanOf(value), what: `give ${shown(node)} the first row's ${shown(value)}`, edits }];
    }
    const parameters = ancestors(node).flatMap((one) => one.params ?? []);
    const isPassedOn = names.some(({ name }) => name[0] === '$' || parameters.some((one) => one.name === name));
    // No answer could hard-code what the steps type or choose, so then the constant is one that says nothing.
    const canKnow = (/** @type {unknown} */ first) => !isPassedOn && (typeof first === 'number' || (JSON.stringify(place.data) + source).includes(String(first)));
    const fixed = (/** @type {any} */ first) => (typeof first === 'boolean' || canKnow(first) ? first : first?.constructor());
    return [{
      ...spanOf(value),
      what: `give ${shown(node)} a constant for ${shown(value)}`,
      edits: (/** @type {unknown} */ first) => constant(source, value, fixed(first), expression),
      watch: value,
      differs: (/** @type {unknown} */ seen, /** @type {unknown} */ first) => seen !== fixed(first),
    }];
  });
}

/** As in `[...tasks, task]`. @param {Node} node @param {Place} place @returns {Mutation[]} */
function addAtTheOtherEnd(node, { text, shown }) {
  const [first, last, more] = node.elements;
  if (!first || !last || more || (first.type === 'SpreadElement') === (last.type === 'SpreadElement')) return [];
  const edits = () => [...replaced(first, text(last)), ...replaced(last, text(first))];
  return [{ start: node.start, end: node.start + 1, what: `add at the other end in ${shown(node)}`, edits }];
}

/** One handler or function often does several jobs. @param {Node} node @param {Place} place @returns {Mutation[]} */
function removeTheStatement(node, { expression, text, shown }) {
  const siblings = node.parent?.body ?? node.parent?.consequent;
  if (!Array.isArray(siblings) || node.directive) return [];
  const name = shown(node).replace(/;?\s*$/, '');
  if (!expression) return NOT_A_JOB.test(text(node)) ? [] : [{ ...spanOf(node), what: `remove ${name}`, edits: () => replaced(node, ';') }];
  const event = expression.attribute?.name ?? '';
  if (siblings.length < 2 || isIdle(event, text(node))) return [];
  return [{ ...spanOf(node), what: `remove ${name} from the handler ${event}`, edits: () => replaced(node, '') }];
}

/** A loop's list, or a value such as `limits.most` within a larger expression. @param {Node} node @param {Place} place @returns {Mutation[]} */
function hardCode(node, { expression, isApp, data, source, shown, nodes }) {
  if (isApp || !expression || !isVariable(node) || node.parent?.shorthand || !Object.hasOwn(data.context ?? {}, node.name)) return [];
  let path = node;
  while (path.parent?.object === path && memberName(path.parent) && !callOf(path.parent)) path = path.parent;
  if ([...loopsAround(expression)].some(({ item }) => item === node.name)) return [];
  if (path === nodes[0]) {
    const list = JSON.stringify(data.context?.[node.name]);
    const canBeSpelt = expression.role === '@for' && path === node && source[expression.whole.end - 1] === '"' && !/['\\<>&;]/.test(list);
    return canBeSpelt ? [{ ...spanOf(node), what: `hard-code ${node.name}`, edits: () => replaced(node, list.replaceAll('"', "'")), fixes: node.name }] : [];
  }
  const edits = (/** @type {unknown} */ first) => (typeof first === 'boolean' ? undefined : constant(source, path, first, expression));
  return [{ ...spanOf(path), what: `hard-code ${shown(path)}`, edits, watch: path, differs: isAnother }];
}

/** @param {Node} node @param {Place} place @returns {Mutation[]} */
function hardCodeTheImport(node, { data, source }) {
  const { imported, local, parent } = node;
  if (parent?.source.value !== 'data' || !Object.hasOwn(data.context ?? {}, imported.name)) return [];
  const value = JSON.stringify(data.context?.[imported.name]).replaceAll('</', '<\\/');
  const edits = () => [
    ...replaced(node, `${imported.name} as unused_${local.name}`),
    ...replaced({ start: parent.end, end: parent.end }, `${source[parent.end - 1] === ';' ? '' : ';'} const ${local.name} = ${value};`),
  ];
  return [{ ...spanOf(node), what: `hard-code ${imported.name}`, edits, fixes: imported.name }];
}

/** @param {Node} node @returns {Node[]} */
function ancestors(node) {
  const found = [];
  for (let one = node.parent; one; one = one.parent) found.push(one);
  return found;
}

/** @param {Span} span @param {Place} place */
const variablesIn = ({ start, end }, { nodes }) => nodes.filter((node) => node.start >= start && node.end <= end && isVariable(node));
