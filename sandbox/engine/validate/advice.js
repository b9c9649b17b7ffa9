// The wording of suggestions. Each is valid as a template, whatever part of the author's text it reuses.

import { findForeignText } from './foreign-text.js';
import { inspect } from './inspect.js';

/** @typedef {string | null} Value An attribute's value. */

/**
 * The author's expression if it is safe to show inside quotes or braces, else a placeholder.
 * @param {Value | undefined} source
 * @param {string} placeholder
 */
function reuse(source, placeholder) {
  const text = source?.trim();
  if (!text || text.length > 80 || /["\n\r\u2028\u2029;@#]|\{\{|\}\}|<[^\s=]/.test(text)) return placeholder;
  const { syntax, blocked } = inspect(text);
  return syntax || blocked.length || findForeignText(text).length ? placeholder : text;
}

/**
 * @param {string | undefined} name
 * @param {string} placeholder
 */
function reuseName(name, placeholder) {
  return name && /^[A-Za-z][\w-]{0,39}$/.test(name) ? name : placeholder;
}

/**
 * Recovers the item, list and key from a loop as most frameworks write it.
 * @param {Value} value
 */
function loopHeader(value) {
  const shape = /^\W*(?:(?:let|const|var)\s+)?([A-Za-z_]\w*)\b.*?\s(?:in|of)\s([^;]+)(?:;\s*track\s([^;]+))?/s;
  const [, item = 'item', list, key] = shape.exec(value?.slice(0, 200) ?? '') ?? [];
  return `${item} of ${reuse(list, 'items')}; track ${reuse(key, `${item}.id`)}`;
}

/**
 * @param {string} subject
 * @param {string} candidate
 */
function switchAdvice(subject, candidate) {
  return (
    `Make each branch a direct child of the switch: <template @switch="${subject}">` +
    `<template @case="${candidate}">...</template><template @default>...</template></template>`
  );
}

/** @typedef {(value: Value, name?: string) => string} Advice */

/** How BaseNative does each thing that another framework has its own syntax for. */
export const ADVICE = /** @satisfies {Record<string, Advice>} */ ({
  if: (value) =>
    `Wrap the content in a template: <template @if="${reuse(value, 'condition')}">...</template>. ` +
    'A template with @else may follow it.',
  else: () =>
    'Put the two templates side by side: <template @if="condition">...</template><template @else>...</template>',
  elseIf: (value) =>
    'There is no else-if, so nest the second test: <template @if="first">...</template><template @else>' +
    `<template @if="${reuse(value, 'second')}">...</template><template @else>...</template></template>`,
  for: (value) =>
    `Wrap the repeated content in a template: <template @for="${loopHeader(value)}">...</template>. ` +
    'Track something unique to each item (the item itself for strings and numbers). Its position is $index.',
  empty: () =>
    'Put the two templates side by side: ' +
    '<template @for="item of items; track item.id">...</template><template @empty>...</template>',
  switch: (value) => switchAdvice(reuse(value, 'status'), "'open'"),
  case: (value) => switchAdvice('status', reuse(value, "'open'")),
  defer: () => 'Wrap the content in a template: <template @defer>...</template>',
  feature: () => 'Wrap the content in a template: <template @feature="flag-name">...</template>',
  await: () =>
    'A template cannot wait. Test the state of the load: ' +
    '<template @if="loading()">...</template><template @else>...</template>',
  show: (value) =>
    `Bind the hidden attribute, <div :hidden="!(${reuse(value, 'visible')})">...</div>, ` +
    'or wrap the element in a template with @if.',
  text: (value) => `Interpolate the value, which is escaped for you: <span>{{ ${reuse(value, 'value')} }}</span>`,
  model: (value) => {
    const name = /^[A-Za-z_]\w*$/.test(value ?? '') ? reuse(`${value}()`, 'text()').replace('()', '') : 'text';
    const input = `<input :value="${name}()" @input="${name}.set($event.target.value)" />`;
    return `Bind a signal and write it back yourself: ${input}`;
  },
  bind: (value, name) =>
    `Bind an attribute with a colon: <div :${reuseName(name, 'title')}="${reuse(value, 'value')}">...</div>`,
  on: (value, name) => {
    const event = reuseName(name?.split(/[.|]/)[0], 'click');
    const listener = `@${/^(?:if|else|for|empty|switch|case|default|feature)$/.test(event) ? 'click' : event}`;
    const handler = value?.includes('(') ? reuse(value, 'save()') : 'save()';
    return (
      `Listen with @ and call the function: <button ${listener}="${handler}">...</button>. ` +
      'There are no modifiers: call $event.preventDefault() in the handler.'
    );
  },
  state: () =>
    'State lives in signals, which the context supplies. Read one by calling it and write it with set: ' +
    '<button @click="count.set(count() + 1)">{{ count() }}</button>',
});

/**
 * The first pattern that an unsupported expression matches picks its remedy.
 * @type {[RegExp, string][]}
 */
const REMEDIES = [
  [/&(?:amp|lt|gt|quot|#\d+);/, 'Write operators as they are, not as HTML entities: {{ a > 0 && b }}'],
  [/^\s*(?:[#/^>]|else\s)/, `There are no block helpers. ${ADVICE.if(null)} Loops use @for in the same way.`],
  [/^\s*\{\{/, 'A directive or binding holds a bare expression, with no braces: <a :href="url">...</a>'],
  [
    /=>|\bfunction\b/,
    'An expression cannot define a function. Use a computed value from the context, or filter in the markup: ' +
      '<template @for="item of items; track item.id"><template @if="item.done">...</template></template>',
  ],
  [/\?\.(?!\d)/, 'Use a plain dot, since a property of null or undefined is just undefined: {{ user.address.city }}'],
  [/\?\?/, `Use || for a fallback, {{ name || 'none' }}, or keep 0 and '' with {{ count == null ? 'none' : count }}`],
  [/`/, `Join strings with +: {{ 'Hello ' + name }}`],
  [
    /(?<!\|)\|(?!\|)/,
    'There are no pipes or filters. Call a method: {{ name.toUpperCase() }} or {{ price.toFixed(2) }}',
  ],
  [
    /\+\+|--|(?<![=!<>])=(?!=)/,
    'There is no assignment. Compare with ===, and change a signal in a handler: ' +
      '<button @click="count.set(count() + 1)">...</button>',
  ],
  [/\.\.\./, 'There is no spread. Use concat: {{ items.concat([extra]).length }}'],
  [/\*\*/, 'There is no power operator. Multiply: {{ side * side }}'],
  [/\b(?:and|or|not)\s/, 'Write the logical operators as symbols: {{ a && (b || !c) }}'],
  [
    /\btrack|\bkey\s|^by\s/,
    'A loop takes one clause, after a semicolon: <template @for="item of items; track item.id">...</template>',
  ],
  [
    /\b(?:new|typeof|instanceof|in|await|void|delete|if|let|const)\s/,
    'The only keywords are true, false, null and undefined. ' +
      `Take the value from the context, or choose with {{ ok ? 'yes' : 'no' }}`,
  ],
  [/,\s*[\])}]/, 'Remove the trailing comma: {{ [1, 2].length }}'],
];

const GENERAL_REMEDY =
  'Write one expression, made of names, quoted strings, plain numbers such as 0.5, arrays, objects, property access, ' +
  `calls, arithmetic, comparisons, ! && || and the conditional: {{ items.length > 1 ? 'items' : 'item' }}. ` +
  'Two closing braces in a row end an interpolation, so put a space between those of nested objects.';

/** @param {string} source An expression that does not parse as one. */
export function remedyFor(source) {
  const code = source.slice(0, 2000).replace(/'[^']*'|"[^"]*"/g, "''");
  return REMEDIES.find(([pattern]) => pattern.test(code))?.[1] ?? GENERAL_REMEDY;
}
