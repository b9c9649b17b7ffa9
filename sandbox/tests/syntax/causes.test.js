import assert from 'node:assert/strict';
import { test } from 'node:test';

import { validateTemplate } from '../../engine/validate/index.js';
import { causesOf } from '../../worker/syntax/causes.js';
import { readDrift } from '../../worker/syntax/drift.js';
import { overrule } from '../../worker/syntax/false-alarms.js';
import { NAMES, TRIGGERS, chooser, correctTemplate } from './support.js';

const DATA = {
  context: { a: 1, user: {}, rows: [] },
  state: { n: 0, items: [], open: false },
  computed: { total: 'n() * 2' },
  handlers: ['load', 'go'],
  functions: { flip: '(s) => s.set(!s())', add: '(text) => items.set([text])', isOk: '() => true' },
};
const CLICKS = [{ data: DATA, steps: [[{ kind: 'Click' }]] }];

function causes(template, { notes = [], variants = CLICKS } = {}) {
  const names = [...NAMES, 'items', 'open', 'total', 'load', 'flip', 'add', 'isOk'];
  const run = (source) => validateTemplate(source, { context: Object.fromEntries(names.map((name) => [name, 1])) }).diagnostics;
  const diagnostics = overrule(template, run(template), run, names).map((one) => ({ ...one, ...one.span }));
  return causesOf(template, variants, { diagnostics, notes, ...readDrift(template, names) });
}

const inPlace = (text) =>
  /^@(?:if|for)=/.test(text)
    ? `<template ${text}>x</template>`
    : /^[@:\w*[(-][^ ]*=/.test(text) ? `<p ${text}>x</p>` : `<p>${text}</p>`;

for (const [text, name, fix, caught] of [
  ['{{ n }}', 'uncalled_signal', '{{ n() }}', false],
  ['{{ total.value }}', 'uncalled_signal', '{{ total() }}', false],
  ['{{ items.length }}', 'uncalled_signal', '{{ items().length }}', false],
  ['@if="a &amp;&amp; !open"', 'uncalled_signal', '@if="a &amp;&amp; !open()"', false],
  ['@for="n of items; track n"', 'uncalled_signal', '@for="n of items(); track n"', false],
  ['@click="n.set(n + 1)"', 'uncalled_signal', '@click="n.set(n() + 1)"', false],
  ['@click="go({ n })"', 'uncalled_signal', '@click="go({ n: n() })"', false],
  ['@click="add(n)"', 'uncalled_signal', '@click="add(n())"', false],
  ['@click="items.push(1)"', 'uncalled_signal', '', false],
  ['@click="load"', 'uncalled_handler', '@click="load()"', false],
  ['@click="go(); open() && load"', 'uncalled_handler', '@click="go(); open() && load()"', false],
  [':disabled="!isOk"', 'uncalled_handler', ':disabled="!isOk()"', false],
  ['@input="n.set(Number($el.value))"', 'unknown_name', '@input="n.set(+$el.value)"', false],
  ['@input="n.set(this.value)"', 'unknown_name', '@input="n.set($el.value)"', false],
  ['@submit="event.preventDefault()"', 'unknown_name', '@submit="$event.preventDefault()"', false],
  ['@click="if (open()) go()"', 'unknown_name', '', false],
  ['{{ Math.round(a) }}', 'unknown_name', '', true],
  ['@submit.prevent="go"', '@submit.prevent (vue)', '@submit="$event.preventDefault(); go()"', false],
  ['x-model="n"', 'x-model (alpine)', ':value="n()" @input="n.set($el.value)"', false],
  [':class="{ on: open() }"', ':class="{…}" (vue)', `:class="open() && 'on'"`, false],
  ['v-if="open"', 'BN_E_FOREIGN_DIRECTIVE', '<template @if="open()">', true],
  ['{a}', 'BN_E_FOREIGN_DIRECTIVE', '{{ a }}', true],
  ['@for="r in rows"', 'BN_E_MALFORMED_FOR', '<template @for="r of rows; track r">', true],
  ['{{ user?.name }}', 'BN_E_EXPR_UNSUPPORTED', '{{ user.name }}', true],
  ['@if="items?.length"', 'BN_E_EXPR_UNSUPPORTED', '@if="items().length"', true],
  [':href="{{ a }}"', 'BN_E_EXPR_UNSUPPORTED', ':href="a"', true],
]) {
  test(`${text} is ${name}`, () => assert.deepEqual(causes(inPlace(text)), [{ name, text, fix, caught }]));
}

test('a case without quotes is an unknown name', () => {
  const [{ fix }] = causes('<template @switch="a"><template @case="edit">x</template></template>');
  assert.equal(fix, `@case="'edit'"`);
});

test("the runtime's code comes with the place that it is about", () => {
  const notes = [{ code: 'BN_EXPR_UNEXPECTED_TOKEN', expression: 'n++' }];
  assert.deepEqual(causes('<p @click="n++">x</p>', { notes }), [
    { name: 'BN_EXPR_UNEXPECTED_TOKEN', text: '@click="n++"', fix: '@click="n.set(n() + 1)"', caught: false },
  ]);
});

test('what follows from another mistake is not named', () => {
  const namesOf = (...given) => causes(...given).map(({ name }) => name);
  assert.deepEqual(namesOf('<p v-for="r in rows">{{ r }}</p>'), ['BN_E_FOREIGN_DIRECTIVE']);
  assert.deepEqual(namesOf('{% for r in rows %}{{ r }}{% endfor %}'), ['{% %} (jinja)']);
  assert.deepEqual(namesOf('<template @for="r of items">x</template>', { notes: [{ code: 'BN_FOR_NON_ARRAY' }] }), ['uncalled_signal']);
});

test('what is right or harmless is never a cause', () => {
  const harmless = [
    '<template @for="n of rows; track n.id"><i :key="id" @click="go(n, $index)">{{ n }} {{ $last }}</i></template>',
    '<i @click="flip(open); n.set(total); n.set(isOk); console.log(n.peek())">{{ rows.filter(isOk) }} {{ user.n }}</i>',
    `<i @click="go({ n: 1, load: 'load' })" :title="undefined" v-cloak>{{ 'n' }}</i><!-- {{ n }} -->`,
    '<template><i @click="load">{{ n }}</i></template>',
    '<template @if="load"><i @click="load && load()"></i></template>',
  ];
  const notes = [{ code: 'BN_HYDRATE_NO_DIRECTIVES' }, { code: 'BN_EXPR_EVALUATION_FAILED', expression: 'n() * 2' }];
  for (const template of harmless) assert.deepEqual(causes(template, { notes }), [], template);
  const random = chooser(3);
  for (let round = 0; round < 100; round++) {
    const template = correctTemplate(random, TRIGGERS, 2);
    assert.deepEqual(causes(template), [], template);
  }
});

test('a handler is no cause in a case that never acts, nor is a name that only a variant has', () => {
  const variants = [{ data: DATA }, { data: { context: { error: 'x' } } }];
  assert.deepEqual(causes('<i @click="load">{{ error }}</i>', { variants }), []);
});

test('a name that only guards its own call is no cause', () => {
  for (const text of ['{{ items && items().length }}', '{{ n ? n() : 0 }}', '@if="isOk && isOk()"']) assert.deepEqual(causes(inPlace(text)), [], text);
  assert.equal(causes('<p>{{ open && n() }}</p>')[0].name, 'uncalled_signal');
});

test('no right form is given that would not work either', () => {
  assert.equal(causes(inPlace('@click="n.update(1)"'))[0].fix, '');
  assert.equal(causes(inPlace('@for="x of a"'), { notes: [{ code: 'BN_FOR_NON_ARRAY', expression: 'a' }] })[0].fix, '');
});
