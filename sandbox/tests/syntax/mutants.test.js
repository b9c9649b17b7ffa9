import assert from 'node:assert/strict';
import { test } from 'node:test';

import { render } from '../../engine/server/index.js';
import { brokenCopies, findMutants, hedgedCopies } from '../../worker/syntax/mutants.js';
import { TRIGGERS, chooser, correctTemplate, standingErrors } from './support.js';

const templatesOf = (template, valuesOf) => brokenCopies(template, valuesOf).map((mutant) => mutant.template);
const rendered = (template, context) => templatesOf(template).map((mutant) => render(mutant, context));

test('drops and negates a condition, and swaps its branches', () => {
  const mutants = brokenCopies('<p>\n  <template @if="a || b">yes</template> <template @else>no</template></p>');
  assert.equal(mutants[0].change, 'drop the condition of @if="a || b"');
  const told = mutants.map(({ description, template }) => ({ description, template }));
  assert.deepEqual(told, [
    {
      description: 'drop the condition of @if="a || b" (line 2, column 13)',
      template: '<p>\n  <template @if="true">yes</template> <template @else>no</template></p>',
    },
    {
      description: 'negate the condition of @if="a || b" (line 2, column 13)',
      template: '<p>\n  <template @if="!(a || b)">yes</template> <template @else>no</template></p>',
    },
    {
      description: 'swap the branches @if="a || b" and @else (line 2, column 13)',
      template: '<p>\n  <template @if="a || b">no</template> <template @else>yes</template></p>',
    },
  ]);
});

test('swaps each case with the next', () => {
  const cases = '<template @case="1">a</template><template @case="2">b</template><template @default>c</template>';
  const template = `<template @switch="n">${cases}</template>`;
  assert.deepEqual(
    [1, 2, 3].map((n) => rendered(template, { n }).join('')),
    ['ba', 'ac', 'cb'],
  );
});

test('runs a loop once, however its header is written', () => {
  for (const header of [
    'r of rows',
    'let r of rows; track r',
    'of of rows',
    'r of a ? rows : []',
    'r of a &amp;&amp; rows',
  ]) {
    const template = `<template @for="${header}">x</template><template @empty>none</template>`;
    assert.deepEqual(rendered(template, { a: true, rows: [1, 2, 3] }), ['x'], header);
    assert.deepEqual(rendered(template, { a: true, rows: null }), ['none'], header);
  }
});

test('freezes an interpolation at its first value', () => {
  const template = '<p title="To {{ a }}" id={{b}}>{{ c }}</p>';
  const valuesOf = (start, end) =>
    ({ '{{ a }}': ['Ada', 'Bo'], '{{b}}': ['x y'], '{{ c }}': [] })[template.slice(start, end)];
  assert.deepEqual(templatesOf(template, valuesOf), [
    '<p title="To Ada" id={{b}}>{{ c }}</p>',
    '<p title="To {{ a }}" id="x y">{{ c }}</p>',
    '<p title="To {{ a }}" id={{b}}>frozen</p>',
  ]);
});

test('a frozen value renders as the live one did', () => {
  const template = '<p title="{{ a }}">{{ a }}</p>';
  const a = '<b>"Tom" & \'Jo\'</b> $& {x}';
  for (const mutant of templatesOf(template, () => [a])) assert.equal(render(mutant, { a }), render(template, { a }));
  assert.deepEqual(standingErrors(templatesOf('{{ a }}', () => ['{{ a b }} {#if a}'])[0]), []);
});

test('removes a binding and a handler', () => {
  assert.deepEqual(templatesOf('<input :value="a"\n@input="go($event)" id="x">'), [
    '<input\n@input="go($event)" id="x">',
    '<input :value="a"\n id="x">',
  ]);
});

test('removes a handler that only keeps the page from reloading', () => {
  assert.deepEqual(templatesOf('<form @submit="$event.preventDefault()"></form>'), ['<form></form>']);
});

test('removes each job of a handler in turn', () => {
  assert.deepEqual(templatesOf(`<i @keyup="$event.preventDefault(); a &amp;&amp; b(';'); c();"></i>`), [
    '<i></i>',
    '<i @keyup="$event.preventDefault();  c();"></i>',
    `<i @keyup="$event.preventDefault(); a &amp;&amp; b(';'); "></i>`,
  ]);
});

test('hedges on every value in the text, and on none in an attribute', () => {
  const [{ template }] = hedgedCopies('<p id="{{ a }}">{{ n() }} of {{a}}{{ 1 }}</p>');
  assert.equal(template, '<p id="{{ a }}">{{ n() }} / {{ n }} / {{ n() }} of {{a}} / {{a}} / {{a}}{{ 1 }}</p>');
  assert.deepEqual(hedgedCopies('<p>Hello</p>'), []);
});

test('breaks the condition within an expression', () => {
  assert.deepEqual(templatesOf('<p :class="a > 1 && \'big\'"></p>').slice(1), [
    '<p :class="true && \'big\'"></p>',
    '<p :class="!(a > 1) && \'big\'"></p>',
  ]);
  assert.deepEqual(rendered("{{ f(a ? 1 : 0) === '?' ? 'x' : 'y' }}", { f: () => 1 }), ['frozen', 'x', 'x']);
});

test('makes no mutant that could not differ', () => {
  const unbreakable = [
    '<p>Hello</p><!-- {{ a }} <b :id="a"> -->',
    "{{ 'a' }} {{ 1 + 2 }} {{ }} {{ true }}",
    '<template @if="a">x</template><template @else> x </template>',
    '<template @if="a"> </template>',
    '<template @for="r of [1]">x</template><template @for="r of rows.slice(0, 1)">x</template>',
    '<template><p :id="a">{{ a }}</p><template @if="a">x</template></template>',
    '<template @switch="a">{{ a }}<template @case="1">x</template><template @default>x</template></template>',
    '<form :key="a" :id="null" @drop="$event.preventDefault()" @click="save"></form>',
    '<script id="{{ a }}">"{{ a }}"</script><style>{{ a }}</style>',
  ];
  assert.deepEqual(
    unbreakable.flatMap((template) => templatesOf(template)),
    [],
  );
});

test('every mutant of a correct template is valid, new and told apart', () => {
  const random = chooser(5);
  let total = 0;
  for (let round = 0; round < 60; round++) {
    const template = correctTemplate(random, TRIGGERS, 2);
    const mutants = findMutants(template);
    total += mutants.length;
    assert.equal(new Set([template, ...mutants.map((mutant) => mutant.template)]).size, mutants.length + 1, template);
    assert.equal(new Set(mutants.map(({ description }) => description)).size, mutants.length, template);
    for (const mutant of mutants) assert.deepEqual(standingErrors(mutant.template), [], mutant.template);
  }
  assert.ok(total > 300);
});

test('samples the mutants of a huge template from end to end', () => {
  const mutants = brokenCopies('<p>{{ a }}</p>\n'.repeat(5000));
  assert.ok(JSON.stringify(mutants).length < 4 * 2 ** 20);
  assert.match(mutants.at(-1).description, /line 4\d\d\d,/);
});
