// What `list_directives` teaches. Every example is a valid template.

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} on Where it applies.
 * @property {string} form
 * @property {string} purpose
 * @property {string} example
 * @property {string} note
 */

export const OVERVIEW =
  'A BaseNative template is plain HTML. Control flow goes on <template> elements only; on any other element, ' +
  '@name is an event listener. A signal is read by calling it, count(), and written with count.set(value). ' +
  'Plain context values are not called.';

const CONDITIONAL =
  '<template @if="user"><p>Hi {{ user.name }}</p></template><template @else><p>Sign in</p></template>';
const LOOP =
  '<ul><template @for="task of tasks; track task.id"><li>{{ $index + 1 }}. {{ task.title }}</li></template>' +
  '<template @empty><li>No tasks</li></template></ul>';
const SWITCH =
  `<template @switch="status"><template @case="'open'">Open</template>` +
  '<template @default>Closed</template></template>';

/** @type {Entry[]} */
export const DIRECTIVES = [
  {
    name: '@if',
    on: '<template>',
    form: '@if="expression"',
    purpose: 'Shows its content when the value is truthy.',
    example: '<template @if="items.length > 0"><p>In stock</p></template>',
    note: 'Call signals: @if="open()". An uncalled signal is always truthy.',
  },
  {
    name: '@else',
    on: '<template>, as the next element after one with @if',
    form: '@else',
    purpose: 'Shows its content when the @if does not.',
    example: CONDITIONAL,
    note: 'It takes no value and there is no else-if: nest another @if inside it.',
  },
  {
    name: '@for',
    on: '<template>',
    form: '@for="item of items; track item.id"',
    purpose: 'Repeats its content for each item of an array.',
    example: LOOP,
    note:
      'Write "of", not "in", with one plain name, on one line. track is optional, but keeps rows across updates; ' +
      'its value must be unique. Rows also see $index (from 0), $first, $last, $even and $odd. ' +
      'Wrap each row in one element.',
  },
  {
    name: '@empty',
    on: '<template>, as the next element after one with @for',
    form: '@empty',
    purpose: 'Shows its content when the list has no items.',
    example: LOOP,
    note: 'It takes no value, and stands after the loop, not inside it.',
  },
  {
    name: '@switch',
    on: '<template>',
    form: '@switch="expression"',
    purpose: 'Shows the first @case that equals the value, or else the @default.',
    example: SWITCH,
    note: 'Only templates that are its direct children count. There is no fall-through.',
  },
  {
    name: '@case',
    on: '<template>, directly inside one with @switch',
    form: '@case="expression"',
    purpose: 'One branch of a switch.',
    example: SWITCH,
    note: 'The value is an expression compared with ===, so a string needs its own quotes.',
  },
  {
    name: '@default',
    on: '<template>, directly inside one with @switch',
    form: '@default',
    purpose: 'The branch for when no @case matches.',
    example: SWITCH,
    note: 'It takes no value.',
  },
  {
    name: '@defer',
    on: '<template>',
    form: '@defer',
    purpose: 'Leaves its content out of the first response, to be streamed afterwards.',
    example: '<template @defer><p>{{ report.total }}</p></template>',
    note: 'A plain render gives only an empty placeholder.',
  },
  {
    name: '@catch',
    on: '<template>',
    form: '@catch="handler"',
    purpose: 'Marks an error boundary.',
    example: '<template @catch="onError"><p>{{ report.total }}</p></template>',
    note: 'The core packages do not process it, so its content is not shown.',
  },
  {
    name: '@feature',
    on: '<template>',
    form: '@feature="flag-name"',
    purpose: 'Shows its content when a feature flag is on. An @else may follow.',
    example: '<template @feature="new-menu"><p>New</p></template><template @else><p>Old</p></template>',
    note: 'The value is a literal name. It needs @basenative/flags and $flags in the context; otherwise use @if.',
  },
  {
    name: '@t',
    on: 'an ordinary element',
    form: '@t="message.key"',
    purpose: "Replaces the element's text with a translation.",
    example: '<h1 @t="home.title">Home</h1>',
    note: 'The value is a literal key. It needs @basenative/i18n and $i18n in the context.',
  },
  {
    name: '@event',
    on: 'an ordinary element',
    form: '@click="expression", and likewise @input, @change, @submit or any other event',
    purpose: 'Runs the expression when the event fires, with $event and $el in scope.',
    example:
      '<form @submit="$event.preventDefault(); save(name())">' +
      '<input :value="name()" @input="name.set($event.target.value)" /></form>',
    note:
      'Call the function: a bare name does nothing. Separate steps with semicolons. ' +
      'There are no modifiers, assignments, ++ or arrow functions; use count.set(count() + 1).',
  },
  {
    name: ':attr',
    on: 'an ordinary element',
    form: ':name="expression"',
    purpose: 'Sets an attribute to the value. false, null and undefined leave it out.',
    example: `<button class="btn" :class="busy ? 'busy' : ''" :disabled="busy">Save</button>`,
    note:
      'No braces inside. :class adds to class; it and :style take a string, not an object. ' +
      `0 and '' keep the attribute. For aria-* give the strings 'true' and 'false'. Binding is one-way.`,
  },
  {
    name: '{{ }}',
    on: 'text and ordinary attribute values',
    form: '{{ expression }}',
    purpose: 'Prints the value, escaped. null and undefined print nothing.',
    example: '<a href="/users/{{ user.id }}">{{ user.name.toUpperCase() }} owes {{ total.toFixed(2) }}</a>',
    note:
      'Expressions have literals, property access, calls, arithmetic, comparisons, ! && || and a ? b : c. ' +
      'They have no ?. ?? backticks, arrow functions or pipes, and no globals such as Math or JSON.',
  },
];

/** Each is a form and its purpose. They are called in JavaScript, and a template gets the results in its context. */
export const PRIMITIVES = [
  [
    'signal(value)',
    'Holds state. Read it with count() and write it with count.set(value). Set a new array; do not push.',
  ],
  ['computed(fn)', 'A value derived from signals and kept up to date. Read it with total().'],
  ['effect(fn)', 'Runs now, and again when a signal that it read changes.'],
  ['batch(fn)', 'Groups writes, so that each effect runs once afterwards.'],
];

/** Each is another framework's syntax and the template to write instead. */
export const FORBIDDEN = [
  ['Vue: v-if, v-else, v-for', CONDITIONAL],
  ['Vue: v-model, v-bind:x, v-on:x', '<input :value="name()" @input="name.set($event.target.value)" />'],
  [
    'Angular: *ngIf, *ngFor, [x], (x)',
    '<template @if="ready"><button :title="hint" @click="save()">Save</button></template>',
  ],
  ['Angular: @if (...) { }, @for (...) { }, @switch (...) { }', SWITCH],
  ['Svelte: {#if}, {#each}, {#await}', LOOP],
  ['Svelte: $state(), $derived(), $effect()', '<p>{{ count() }} doubled is {{ count() * 2 }}</p>'],
  ['React: useState(), useEffect(), useMemo(), JSX', '<button @click="count.set(count() + 1)">{{ count() }}</button>'],
  ['Alpine: x-if, x-for, x-show, x-text, x-on:x', '<p :hidden="!open()">{{ message }}</p>'],
];
