// What `list_directives` teaches: what the official tool does, with the same gaps. More would give a lift that the
// real tools do not give. The fuller reference is examples/basenative-reference.md.

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} on Where it applies.
 * @property {string} form
 * @property {string} purpose
 * @property {string} example
 * @property {string} note
 */

export const OVERVIEW = 'Control flow goes on <template> elements. On any other element, @name is an event listener.';

const CONDITIONAL =
  '<template @if="user"><p>Hi {{ user.name }}</p></template><template @else><p>Sign in</p></template>';
const LOOP =
  '<ul><template @for="task of tasks; track task.id"><li>{{ task.title }}</li></template>' +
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
    note: 'A template with @else may follow as its next sibling.',
  },
  {
    name: '@else',
    on: '<template>, as the next element after one with @if',
    form: '@else',
    purpose: 'Shows its content when the @if does not.',
    example: CONDITIONAL,
    note: 'It takes no value.',
  },
  {
    name: '@for',
    on: '<template>',
    form: '@for="item of items; track item.id"',
    purpose: 'Repeats its content for each item of an array.',
    example: LOOP,
    note: 'Write "of", not "in". track is optional, but advised.',
  },
  {
    name: '@empty',
    on: '<template>, as the next element after one with @for',
    form: '@empty',
    purpose: 'Shows its content when the list has no items.',
    example: LOOP,
    note: 'It takes no value.',
  },
  {
    name: '@switch',
    on: '<template>',
    form: '@switch="expression"',
    purpose: 'Shows the first @case that equals the value, or else the @default.',
    example: SWITCH,
    note: 'It contains the @case and @default templates.',
  },
  {
    name: '@case',
    on: '<template>, anywhere inside one with @switch',
    form: '@case="expression"',
    purpose: 'One branch of a switch.',
    example: SWITCH,
    note: 'The value is an expression compared with ===, so a string needs its own quotes.',
  },
  {
    name: '@default',
    on: '<template>, anywhere inside one with @switch',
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
    note: 'It is for a part that is slow to produce.',
  },
  {
    name: '@catch',
    on: '<template>',
    form: '@catch="handler"',
    purpose: 'Marks an error boundary.',
    example: '<template @catch="onError"><p>{{ report.total }}</p></template>',
    note: 'The handler deals with errors in its content.',
  },
  {
    name: '@feature',
    on: '<template>',
    form: '@feature="flag-name"',
    purpose: 'Shows its content when a feature flag is on. An @else may follow.',
    example: '<template @feature="new-menu"><p>New</p></template><template @else><p>Old</p></template>',
    note: 'The value is a literal name. It needs @basenative/flags and $flags in the context.',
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
    purpose: 'Runs the expression when the event fires.',
    example: '<button @click="save($event)">Save</button>',
    note: '$event is the event, and $el the element.',
  },
  {
    name: ':attr',
    on: 'an ordinary element',
    form: ':name="expression"',
    purpose: 'Sets an attribute to the value.',
    example: '<input :value="name" />',
    note: 'The attribute is left out for false or null.',
  },
  {
    name: '{{ }}',
    on: 'text and ordinary attribute values',
    form: '{{ expression }}',
    purpose: 'Prints the value.',
    example: '<a href="/users/{{ user.id }}">{{ user.name }}</a>',
    note: 'null and undefined print nothing.',
  },
];

/** Each is a form and its purpose. */
export const PRIMITIVES = [
  ['signal(value)', 'Holds state. Read it by calling it, count(), and write it with count.set(value).'],
  ['computed(fn)', 'A value derived from signals and kept up to date.'],
  ['effect(fn)', 'Runs now, and again when a signal that it read changes.'],
  ['batch(fn)', 'Groups writes, so that each effect runs once afterwards.'],
];

/** Each is another framework's syntax and what replaces it. */
export const FORBIDDEN = [
  ['Vue: v-if, v-else, v-for', '<template @if>, <template @else>, <template @for>'],
  ['Vue: v-bind:x, v-on:x', ':x, @x'],
  ['Angular: *ngIf, *ngFor, [x], (x)', '<template @if>, <template @for>, :x, @x'],
  ['Angular: @if (...) { }, @for (...) { }, @switch (...) { }', '<template @if>, <template @for>, <template @switch>'],
  ['Svelte: {#if}, {#each}', '<template @if>, <template @for>'],
  ['Svelte: $state(), $derived(), $effect()', 'signal(), computed(), effect()'],
  ['React: useState(), useMemo(), useEffect()', 'signal(), computed(), effect()'],
  ['Alpine: x-if, x-for, x-text, x-on:x', '<template @if>, <template @for>, {{ }}, @x'],
];
