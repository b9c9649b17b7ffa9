// Lists the expressions that a template can evaluate, each with its job and the loops around it.
import { searchLoopHeader } from '../../engine/runtime/shared/loop-header.js';
import { liveParts } from './blocks.js';
import { nodesOf } from './javascript.js';
import { isExpression, lastStartingBy, regionsOf } from './regions.js';

/** @import {Block} from './blocks.js' */
/** @import {Node} from './javascript.js' */
/** @import {Attribute, Span} from './scan.js' */
/** @typedef {'interpolation' | 'binding' | 'handler' | '@if' | '@for' | '@switch' | '@case'} Role */
/**
 * The span is that of the code. For a `@for` that is its list.
 * @typedef {Span & {role: Role, whole: Span, attribute: Attribute | null, parent: Block | undefined}} Expression
 */

/** A `:key` is a habit from other frameworks that shows nothing, and `@t` is no handler. */
const NOT_BEHAVIOUR = new Set([':key', '@t']);
const QUOTED_LENGTH = 60;
const LONGEST_PARSED = 4000;
/** @type {Record<string, string>} */
const ENTITIES = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };
const ENTITY = new RegExp(Object.keys(ENTITIES).join('|'), 'g');
const ENTITY_RUN = new RegExp(`(?:${ENTITY.source})+`, 'g');

/** @param {string} template @returns {Expression[]} In the order of the source. */
export function expressionsOf(template) {
  const { blocks, shown } = liveParts(template);
  /** @type {Expression[]} */
  const found = [];
  for (const region of regionsOf(template).filter(isExpression)) {
    const { start, end, attribute, kind } = region;
    const { parent, end: shownUpTo = 0 } = shown[lastStartingBy(shown, start)] ?? {};
    if (start >= shownUpTo || NOT_BEHAVIOUR.has(attribute?.name ?? '')) continue;
    if (kind === 'directive' && attribute) {
      found.push({ role: attribute.name[0] === '@' ? 'handler' : 'binding', start, end, whole: attribute, attribute, parent });
    } else {
      found.push({ role: 'interpolation', start, end, whole: { start: start - 2, end: end + 2 }, attribute, parent });
    }
  }
  for (const block of blocks) {
    const { directive, parent } = block;
    const role = directive?.name;
    if (!directive?.value || !(role === '@if' || role === '@for' || role === '@switch' || role === '@case')) continue;
    const span = role === '@for' ? loopOf(block)?.list : valueOf(directive);
    if (span) found.push({ role, ...span, whole: directive, attribute: directive, parent });
  }
  return found.sort((a, b) => a.start - b.start);
}

/** @type {WeakMap<Block, {item: string, list: Span} | null>} */
const loops = new WeakMap();

/** The name of a loop's item, and where its list is written. @param {Block} block */
function loopOf(block) {
  const { directive } = block;
  if (directive?.name !== '@for' || !directive.value) return null;
  if (!loops.has(block)) {
    const header = searchLoopHeader(directive.value);
    const start = directive.valueStart + directive.value.indexOf(header?.list ?? '', directive.value.search(/\w\s+of\s/) + 4);
    loops.set(block, header && { item: header.item, list: { start, end: start + header.list.length } });
  }
  return loops.get(block);
}

/** The loops around an expression, the innermost first. @param {Expression} expression */
export function* loopsAround({ parent }) {
  for (let block = parent; block; block = block.parent) {
    const loop = loopOf(block);
    if (loop) yield loop;
  }
}

/**
 * An expression's nodes, or none if it is not JavaScript. Unless it is a handler, the first is the whole of it.
 * @param {string} template @param {Expression} expression @returns {Node[]}
 */
export function nodesIn(template, expression) {
  if (expression.end - expression.start > LONGEST_PARSED) return [];
  // Padded, so that positions stay true.
  const code = textOf(template, expression).replace(ENTITY_RUN, (run) =>
    run.replace(ENTITY, (entity) => ENTITIES[entity]).padStart(run.length),
  );
  if (expression.role === 'handler') return nodesOf(code, expression.start);
  return nodesOf(`(${code.replace(/;(?=\s*$)/, ' ')})`, expression.start - 1).slice(2);
}

/** @param {Attribute} attribute @returns {Span} */
export const valueOf = ({ value, valueStart }) => ({ start: valueStart, end: valueStart + (value?.length ?? 0) });

/** @param {string} source @param {Span} span */
export const textOf = (source, { start, end }) => source.slice(start, end);

/** A piece of the source, short and on one line. @param {string} source @param {Span} span */
export function quote(source, { start, end }) {
  const text = source.slice(start, Math.min(end, start + 10 * QUOTED_LENGTH)).replace(/\s+/g, ' ');
  return text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH - 3)}...` : text;
}
