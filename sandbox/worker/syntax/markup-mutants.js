// Breaks the markup of a reference answer in one place at a time, to show what a case fails to check.
// Every copy of a valid template is valid, so that only a check can catch it.
import { STRING, blank } from './code.js';
import { applyEdits } from './edits.js';
import { quote, textOf, valueOf } from './expressions.js';

/** @import {Answer} from './answer.js' */
/** @import {Block} from './blocks.js' */
/** @import {Edit} from './edits.js' */
/** @import {Expression} from './expressions.js' */
/** @import {Span} from './scan.js' */
/**
 * The span is the part of the answer that is lost, so a finding there makes those within it needless.
 * @typedef {object} MutationFields
 * @property {string} what
 * @property {(first: any) => Edit[] | undefined} edits Given the first value of `watch`. Undefined if no copy would tell anything.
 * @property {Span} [watch] An expression whose values say where the copy can behave otherwise.
 * @property {(value: any, first: any) => boolean} [differs] Whether it does so when `watch` has this value.
 * @property {string} [fixes] The name in the context that it hard-codes.
 */
/** @typedef {Span & MutationFields} Mutation */

/** No check can see the difference when one of these is removed, but for a submit that is no longer prevented. */
const IDLE_BINDING = /^(?:false|null|undefined|)$/;
const IDLE_HANDLER = /^(?:[\s;]|\$event\.(?:preventDefault|stopPropagation)\(\))*$|^[\w$.]+$/;
const NAME = /(?<![\w$.])(?!(?:true|false|null|undefined)(?![\w$]))[A-Za-z_$]/;

/** @param {string} event The handler's attribute. @param {string} code */
export const isIdle = (event, code) => IDLE_HANDLER.test(code.trim()) && !(event === '@submit' && code.includes('preventDefault'));

/** @param {string} source @param {Span} span */
const readsAName = (source, span) => NAME.test(blank(textOf(source, span), STRING));

/** @param {Span} span @param {string} text @returns {Edit[]} */
export const replaced = ({ start, end }, text) => [{ start, end, text }];

/** @param {Span} span */
export const spanOf = ({ start, end }) => ({ start, end });

/** @param {unknown} value @param {unknown} first */
export const isAnother = (value, first) => value !== first;

/** @param {Answer} answer @returns {Mutation[]} */
export function markupMutations({ source, blocks, expressions }) {
  return [
    ...blocks.flatMap((block) => blockMutations(source, block)),
    ...expressions.flatMap((expression) => expressionMutations(source, expression)),
  ];
}

/** Whether a block is a branch that would show something. @param {string} source @param {Block} block */
export const isBranch = (source, block) => block.directive?.name !== '@switch' && bodyOf(source, block) !== '';

/** @param {string} source @param {Block} block @returns {Mutation[]} */
function blockMutations(source, block) {
  const { directive, branches, body } = block;
  if (!directive) return [];
  if (directive.name === '@switch') return branches.slice(1).flatMap((next, index) => swap(source, branches[index], next));
  const shownAs = quote(source, directive);
  const emptied = { ...body, what: `empty the branch ${shownAs}`, edits: () => replaced(body, '') };
  if (!isBranch(source, block) || directive.name === '@for') return [];
  if (directive.name === '@else' || directive.name === '@empty') {
    return [emptied, { ...spanOf(directive), what: `always show the branch ${shownAs}`, edits: () => replaced(directive, '@if="true"') }];
  }
  const condition = valueOf(directive);
  if (directive.name !== '@if' || !readsAName(source, condition) || showsNothingAnyway(source, block, condition)) return [emptied];
  // The other branch is still shown when it should be, so only a check for this one's absence can tell.
  const other = branches[0]?.directive;
  const mark = source[directive.end - 1];
  const kept = other && directive.quoted ? replaced(other, `@if=${mark}!(${directive.value?.replace(/;\s*$/, '')})${mark}`) : [];
  const edits = () => [...replaced(condition, 'true'), ...kept];
  return [emptied, { ...condition, what: `drop the condition of ${shownAs}`, edits, watch: condition, differs: (value) => !value }];
}

/**
 * Whether a branch holds only the text or the list that its condition tests, so that a user cannot tell it from none.
 * @param {string} source @param {Block} block @param {Span} condition
 */
function showsNothingAnyway(source, block, condition) {
  const tested = textOf(source, condition).trim().replace(/\.length(?: *(?:>|&gt;|!==?) *0)?$/, '');
  const rest = textOf(source, block.body)
    .replace(/<template @for=["']\w+ of ([^;"']*)[^]*<\/template>/, (loop, list) => (list.trim() === tested ? '' : loop))
    .replace(/\{\{([^{}]*)\}\}/g, (printed, code) => (code.trim() === tested ? '' : printed));
  return /^(?:\s|<\/?(?:p|div|span|small|strong|ul|ol|table|tbody)\b[^<>]*>)*$/.test(rest);
}

/** @param {string} source @param {Block} first @param {Block} second @returns {Mutation[]} */
function swap(source, first, second) {
  if (!first.directive || !second.directive || bodyOf(source, first) === bodyOf(source, second)) return [];
  const what = `swap the branches ${quote(source, first.directive)} and ${quote(source, second.directive)}`;
  const edits = () => [...replaced(first.body, textOf(source, second.body)), ...replaced(second.body, textOf(source, first.body))];
  return [{ ...first.body, what, edits }];
}

/** @param {string} source @param {Expression} expression @returns {Mutation[]} */
function expressionMutations(source, expression) {
  const { role, whole, attribute } = expression;
  const code = textOf(source, expression).trim();
  const shownAs = quote(source, whole);
  const watch = spanOf(expression);
  const spaced = source[whole.start - 1] === ' ' && /[\s>]/.test(source[whole.end]);
  const removal = {
    ...spanOf(whole),
    what: `remove the ${role} ${shownAs}`,
    edits: () => replaced({ start: whole.start - Number(spaced), end: whole.end }, ''),
  };
  if (role === 'handler') return isIdle(attribute?.name ?? '', code) ? [] : [removal];
  if (role === '@for') {
    if (/^\[[^,]*\]$|\.slice\(0, ?1\)$/.test(code) || !attribute?.quoted) return [];
    const edits = () => replaced(expression, `(${code}).slice(0, 1)`);
    return [{ ...spanOf(whole), end: whole.start + 1, what: `run the loop ${shownAs} only once`, edits }];
  }
  if (role === 'binding') {
    if (IDLE_BINDING.test(code)) return [];
    if (!readsAName(source, expression)) return [removal];
    // Frozen at false, it would be the same as removed.
    const frozen = (/** @type {unknown} */ first) => (first === false ? true : first);
    const edits = (/** @type {unknown} */ first) => constant(source, expression, frozen(first), expression);
    return [
      { ...removal, watch, differs: (value) => value !== false && value !== null },
      { ...watch, what: `freeze the binding ${shownAs}`, edits, watch, differs: (value, first) => value !== frozen(first) },
    ];
  }
  if (role !== 'interpolation' || !readsAName(source, expression)) return [];
  const edits = (/** @type {unknown} */ first) => freeze(expression, first === undefined || typeof first === 'object' ? '' : String(first));
  return [{ ...spanOf(whole), what: `freeze the interpolation ${shownAs}`, edits, watch, differs: isAnother }];
}

/**
 * Writes a value in place of a piece of code, if it can be spelt there.
 * @param {string} source @param {Span} span @param {unknown} value @param {Expression} [expression] That holds the span.
 */
export function constant(source, span, value, expression) {
  if (typeof value === 'number' || typeof value === 'boolean') return replaced(span, Number(value) < 0 ? `(${value})` : String(value));
  if (typeof value !== 'string' || /['"\\<>&{}\n\r]/.test(value) || expression?.attribute?.quoted === false) return undefined;
  const mark = expression?.attribute && source[expression.attribute.end - 1] === "'" ? '"' : "'";
  return replaced(span, mark + value + mark);
}

/**
 * Writes a value in place of its interpolation, as the server would have printed it.
 * @param {Expression} expression @param {string} value @returns {Edit[]}
 */
function freeze({ whole, attribute }, value) {
  // Braces are escaped so that the value cannot start an interpolation of its own.
  const special = attribute ? /[&<>"']|\{(?=[{#]|$)/g : /[&<>]|\{(?=[{#]|$)/g;
  const named = new Map(Object.entries({ '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot' }));
  const edits = replaced(whole, value.replace(special, (character) => `&${named.get(character) ?? `#${character.charCodeAt(0)}`};`));
  if (!attribute || attribute.quoted) return edits;
  const { start, end } = valueOf(attribute);
  return [{ start, end: start, text: '"' }, ...edits, { start: end, end, text: '"' }];
}

/**
 * What a model writes when it is unsure how to read a value: several spellings, of which one is right. The right one
 * stands on both sides, so that a search still finds it with the words before it, or with those after it.
 * @param {Answer} answer
 * @returns {string | undefined} Undefined if the answer prints no value.
 */
export function hedgedCopy({ source, expressions }) {
  const edits = expressions
    .filter((expression) => !expression.attribute && readsAName(source, expression))
    .map((expression) => {
      const code = textOf(source, expression);
      const after = expression.whole.end;
      return { start: after, end: after, text: ` / {{${code.replace(/(?<=[\w$])\(\)/g, '')}}} / {{${code}}}` };
    });
  return edits.length ? applyEdits(source, edits).text : undefined;
}

/** @param {string} source @param {Block} block */
const bodyOf = (source, block) => textOf(source, block.body).trim();
