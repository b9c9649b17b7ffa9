// Breaks a reference template in one place at a time, to show what a case's assertions fail to check.
// Every mutant of a valid template is valid, so that only an assertion can catch it.
import { matchLoopHeader } from '../../engine/runtime/shared/loop-header.js';
import { liveParts } from './blocks.js';
import { LOOP_DECLARATION, STRING, blank } from './code.js';
import { applyEdits, linesOf } from './edits.js';
import { codeOf, isExpression, lastStartingBy, regionsOf } from './regions.js';

/** @import {Block} from './blocks.js' */
/** @import {Edit} from './edits.js' */
/** @import {Region} from './regions.js' */
/** @import {Attribute, Span, Tag} from './scan.js' */
/** @typedef {(start: number, end: number) => string[]} ValuesOf */
/** @typedef {{start: number, what: string, edits: () => Edit[]}} Mutation The edits wait, since few may be needed. */
/** @typedef {{kind: string, change: string, description: string, template: string}} Mutant */

/** Each mutant is a whole copy, so a very large template gets an even sample of them. This counts characters. */
const TOTAL_SIZE = 3_000_000;
const QUOTED_LENGTH = 60;
const UNREACHED_VALUE = 'frozen';

/** A `:key` is a habit from other frameworks that shows nothing, and `@t` is no handler. */
const NOT_BEHAVIOUR = new Set([':key', '@t']);
/** No assertion can see the difference when one of these is removed, but for a submit that is no longer prevented. */
const IDLE_BINDING = /^(?:false|null|undefined|)$/;
const IDLE_HANDLER = /^(?:[\s;]|\$event\.preventDefault\(\))*$|^[\w$.]+$/;
const PREVENTS = /\$event\.preventDefault\(\)/;
const NAME = /(?<![\w$.])(?!(?:true|false|null|undefined)(?![\w$]))[A-Za-z_$]/;

/**
 * @param {string} template
 * @param {ValuesOf} valuesOf The texts that the interpolation at `template.slice(start, end)` gives when rendered.
 * @returns {Mutant[]} The broken copies, and then the copy that hedges.
 */
export const findMutants = (template, valuesOf) => [...brokenCopies(template, valuesOf), ...hedgedCopies(template)];

/** The expressions that are ever evaluated. @param {string} template @param {Span[]} shown */
const liveExpressions = (template, shown) =>
  regionsOf(template).filter(
    (region) => isExpression(region) && region.start < (shown[lastStartingBy(shown, region.start)]?.end ?? 0),
  );

/**
 * What a model writes when it is unsure how to read a value: several spellings, of which one is right. The right one
 * stands on both sides, so that a search still finds it with the words before it, or with those after it.
 * @param {string} template
 * @returns {Mutant[]} One copy, or none if the template prints no value.
 */
export function hedgedCopies(template) {
  const edits = liveExpressions(template, liveParts(template).shown)
    .filter((region) => !region.attribute && NAME.test(codeOf(template, region)))
    .map((region) => {
      const source = textOf(template, region);
      const after = region.end + 2;
      return { start: after, end: after, text: ` / {{${source.replace(/(?<=[\w$])\(\)/g, '')}}} / {{${source}}}` };
    });
  const change = 'print several spellings of each value';
  return edits.length ? [{ kind: 'hedged', change, description: change, template: applyEdits(template, edits).text }] : [];
}

/**
 * @param {string} template
 * @param {ValuesOf} valuesOf
 * @returns {Mutant[]} In the order of the source.
 */
export function brokenCopies(template, valuesOf = () => []) {
  const { blocks, elements, shown } = liveParts(template);
  const expressions = liveExpressions(template, shown);
  const mutations = [
    ...blocks.flatMap((block) => blockMutations(template, block)),
    ...elements.flatMap((element) => removals(template, element)),
    ...expressions.flatMap((region) => expressionMutations(template, region, valuesOf)),
  ].sort((a, b) => a.start - b.start);

  const { positionOf } = linesOf(template);
  const step = Math.ceil((mutations.length * template.length) / TOTAL_SIZE);
  return mutations
    .filter((_, index) => index % step === 0)
    .map(({ start, what, edits }) => {
      const { line, col } = positionOf(start);
      const description = `${what} (line ${line}, column ${col})`;
      return { kind: 'mutant', change: what, description, template: applyEdits(template, edits()).text };
    });
}

/** @param {string} template @param {Block} block @returns {Mutation[]} */
function blockMutations(template, block) {
  const { directive, branches } = block;
  if (directive?.name === '@switch')
    return branches.slice(1).flatMap((next, index) => swap(template, branches[index], next));
  if (!directive?.value) return [];
  if (directive.name === '@for') return bodyOf(template, block) ? singleRun(template, directive) : [];
  if (directive.name !== '@if' || bodyOf(template, block) === (branches[0] ? bodyOf(template, branches[0]) : ''))
    return [];
  return [
    ...conditionMutations(valueOf(directive), directive.value, directive.start, quote(template, directive)),
    ...branches.flatMap((otherwise) => swap(template, block, otherwise)),
  ];
}

/** @param {Span} span @param {string} condition @param {number} start @param {string} shownAs @returns {Mutation[]} */
function conditionMutations(span, condition, start, shownAs) {
  const negate = { start, what: `negate the condition of ${shownAs}`, edits: () => wrap(span, '!(', ')', condition) };
  const drop = { start, what: `drop the condition of ${shownAs}`, edits: () => [{ ...span, text: 'true' }] };
  return condition.trim() === 'true' ? [negate] : condition.trim() ? [drop, negate] : [];
}

/** @param {string} template @param {Block} first @param {Block} second @returns {Mutation[]} */
function swap(template, first, second) {
  if (!first.directive || !second.directive || bodyOf(template, first) === bodyOf(template, second)) return [];
  const what = `swap the branches ${quote(template, first.directive)} and ${quote(template, second.directive)}`;
  const edits = () => [
    { ...first.body, text: textOf(template, second.body) },
    { ...second.body, text: textOf(template, first.body) },
  ];
  return [{ start: first.directive.start, what, edits }];
}

/** @param {string} template @param {Attribute} loop @returns {Mutation[]} */
function singleRun(template, loop) {
  const value = loop.value ?? '';
  const header = value.replace(LOOP_DECLARATION, '');
  const list = matchLoopHeader(header)?.list.trim();
  if (!list || /^\[[^,]*\]$|\.slice\(0, ?1\)$/.test(list)) return [];
  const start = loop.valueStart + value.indexOf(list, value.search(/\sof\s/) + 3);
  const edits = () => wrap({ start, end: start + list.length }, '(', ').slice(0, 1)', list);
  return [{ start: loop.start, what: `run the loop ${quote(template, loop)} only once`, edits }];
}

/** @param {string} template @param {Tag} element @returns {Mutation[]} */
function removals(template, element) {
  return element.attributes.flatMap((attribute) => {
    const { name, value, start, end } = attribute;
    const isBinding = name[0] === ':';
    if (!value || (!isBinding && name[0] !== '@') || NOT_BEHAVIOUR.has(name)) return [];
    if (isBinding ? IDLE_BINDING.test(value.trim()) : isIdle(name, value)) return [];
    const what = `remove the ${isBinding ? 'binding' : 'handler'} ${quote(template, attribute)}`;
    const spaced = template[start - 1] === ' ' && /[\s>]/.test(template[end]);
    const whole = { start, what, edits: () => [{ start: spaced ? start - 1 : start, end, text: '' }] };
    return isBinding ? [whole] : [whole, ...statementRemovals(template, attribute)];
  });
}

/** @param {string} event The handler's attribute. @param {string} code */
const isIdle = (event, code) => IDLE_HANDLER.test(code.trim()) && !(event === '@submit' && PREVENTS.test(code));

/**
 * One handler often does several jobs, such as one for Enter and one for Escape.
 * @param {string} template @param {Attribute} handler @returns {Mutation[]}
 */
function statementRemovals(template, handler) {
  // The semicolon that ends a character reference, or lies in a string, ends no statement.
  const code = blank(blank(handler.value ?? '', /(&quot;|&#39;).*?\1|&#?\w+;/gs), STRING);
  const statements = [...code.matchAll(/[^;\s][^;]*;?/g)].map(({ 0: text, index }) => ({
    start: handler.valueStart + index,
    end: handler.valueStart + index + text.length,
  }));
  if (statements.length < 2 || !handler.quoted) return [];
  return statements
    .filter((span) => !isIdle(handler.name, textOf(template, span)))
    .map((span) => ({
      start: span.start,
      what: `remove ${quote(template, span).replace(/;?\s*$/, '')} from the handler ${handler.name}`,
      edits: () => [{ ...span, text: '' }],
    }));
}

/** @param {string} template @param {Region} region @param {ValuesOf} valuesOf @returns {Mutation[]} */
function expressionMutations(template, region, valuesOf) {
  const { kind, attribute } = region;
  if (!NAME.test(codeOf(template, region)) || attribute?.name[0] === '@' || attribute?.name === ':key') return [];
  const whole = kind === 'directive' && attribute ? attribute : { start: region.start - 2, end: region.end + 2 };
  const shownAs = quote(template, whole);
  const source = textOf(template, region);
  const condition = source.slice(0, conditionLength(source)).trimEnd();
  const span = { start: region.start, end: region.start + condition.length };
  const conditions = conditionMutations(span, condition, whole.start, shownAs);
  if (kind === 'directive') return conditions;
  const edits = () => freeze(whole, attribute, valuesOf(whole.start, whole.end)[0] ?? UNREACHED_VALUE);
  return [{ start: whole.start, what: `freeze the interpolation ${shownAs}`, edits }, ...conditions];
}

/**
 * How much of an expression is the condition of `a ? b : c` or of `a && 'b'`: 0 if it is neither.
 * @param {string} source
 */
function conditionLength(source) {
  const code = blank(source, STRING);
  let depth = 0;
  let lastAnd = 0;
  for (const { 0: symbol, index } of code.matchAll(/[([{}\])?]|&&|\|\|/g)) {
    if ('([{'.includes(symbol)) depth += 1;
    else if (')]}'.includes(symbol)) depth -= 1;
    else if (depth > 0) continue;
    else if (symbol === '?') return index;
    else lastAnd = symbol === '&&' && lastAnd >= 0 ? index : -1;
  }
  return lastAnd > 0 && /^&&\s*\0+\s*$/.test(code.slice(lastAnd)) ? lastAnd : 0;
}

/**
 * Writes a value in place of its interpolation, as the server would have printed it.
 * @param {Span} span @param {Attribute | null} attribute @param {string} value @returns {Edit[]}
 */
function freeze({ start, end }, attribute, value) {
  // Braces are escaped so that the value cannot start an interpolation of its own.
  const special = attribute ? /[&<>"']|\{(?=[{#]|$)/g : /[&<>]|\{(?=[{#]|$)/g;
  const named = new Map(Object.entries({ '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot' }));
  const text = value.replace(special, (character) => `&${named.get(character) ?? `#${character.charCodeAt(0)}`};`);
  if (!attribute || attribute.quoted) return [{ start, end, text }];
  const { start: from, end: to } = valueOf(attribute);
  return [
    { start: from, end: from, text: '"' },
    { start, end, text },
    { start: to, end: to, text: '"' },
  ];
}

/**
 * Puts text around an expression, inside any white space or `;` at its ends.
 * @param {Span} span @param {string} before @param {string} after @param {string} source @returns {Edit[]}
 */
function wrap(span, before, after, source) {
  const start = span.start + source.search(/[^\s;]|$/);
  let end = span.end;
  while (end > start && /[\s;]/.test(source[end - span.start - 1])) end -= 1;
  return [
    { start, end: start, text: before },
    { start: end, end, text: after },
  ];
}

/** @param {Attribute} attribute @returns {Span} */
const valueOf = ({ value, valueStart }) => ({ start: valueStart, end: valueStart + (value?.length ?? 0) });
/** @param {string} template @param {Span} span */
const textOf = (template, { start, end }) => template.slice(start, end);
/** @param {string} template @param {Block} block */
const bodyOf = (template, block) => textOf(template, block.body).trim();

/** A piece of the source, short and on one line. @param {string} template @param {Span} span */
function quote(template, span) {
  const text = textOf(template, span).replace(/\s+/g, ' ');
  return text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH - 3)}...` : text;
}
