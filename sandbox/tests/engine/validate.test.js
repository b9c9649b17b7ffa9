// The validator's API and advice, and its behaviour under random and oversized input.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CODES, validateTemplate } from '../../engine/validate/index.js';
import { assertLinear, filled, seeded } from './support.js';

const only = (template, context) => {
  const { diagnostics } = validateTemplate(template, { context });
  assert.equal(diagnostics.length, 1, template);
  return diagnostics[0];
};

test('any source is taken as text', () => {
  for (const source of [null, undefined, 5])
    assert.deepEqual(validateTemplate(source), { valid: true, diagnostics: [] });
  assert.equal(validateTemplate(['{{ a b }}']).valid, false);
});

test('a near miss of a key or a loop name raises the confidence and is suggested', () => {
  const near = only('{{ USRNAME }}', { age: 1, userName: 1 });
  assert.deepEqual([near.confidence, near.suggestion], ['medium', 'Did you mean userName?']);
  assert.equal(only('<template @for="row of []; track row">{{ rwo }}</template>', {}).confidence, 'medium');
  assert.equal(only('{{ abc }}', { xyz: 1 }).confidence, 'low');
});

test('a suggestion proposes what the official one does, right or wrong', () => {
  for (const [template, expected] of [
    ['<li v-for="(row, i) in rows">', '<template @for="row of rows; track row.id">'],
    ['<li *ngFor="let row of rows()">', '<template @for="row of rows(); track row.id">'],
    ['<li x-for="r in rs">', '<template @for="r in rs; track item.id">'],
    ['<template @for="r in rs">', '@for="item of r in rs; track item.id"'],
    ['<p @if="n() > 1">', '<template @if="n() > 1">'],
    ['<p v-show="a">', '<template @if="a">'],
    ['<p v-else-if="b">', '<template @elseif="b">'],
    ['<input v-model="email">', ':value="email" @input="email.set($event.target.value)"'],
    ['<a [href]="url">', ':href="url"'],
    ['<form v-on:submit="send(1)">', '@submit="send(1)"'],
    ['<a onClick="go">', '@click="go($event)"'],
    ['<a className="big">', 'Write class="big"'],
    ['<a className="a ? b : c">', 'Write :class="a ? b : c"'],
    ['<label htmlFor="a">', 'for="a"'],
    ['<p dangerouslySetInnerHTML="a">', 'raw()'],
    ['{user.name}', '{{ user.name }}'],
    ['{{ a?.b }}', 'function of the context'],
  ]) {
    const { suggestion } = only(template);
    assert.ok(suggestion.includes(expected), `${template} got ${suggestion}`);
  }
});

test('nothing hints that a void element made a branch an orphan', () => {
  assert.doesNotMatch(only('<template @if="a"><br></template><template @else>').suggestion, /br|close|void/);
});

test('random templates get ordered diagnostics, each with a suggestion', () => {
  const { pick, text } = seeded(4);
  const names = (
    'v-if v-else-if v-else v-for v-show v-html v-model v-bind:a v-on:if *ngSwitchCase [a] [(a)] (b) on:a bind:a :a ' +
    '@if @else @for @empty @switch @case @default @feature @defer @elseif @click'
  ).split(' ');
  const values = [
    ...'a ref ref( Math $index .constructor ( ) [ ] { } {{ }} , ; \' " ` ?. ?? => | ++ ** ... &amp; # < <b 1'.split(
      ' ',
    ),
    ...[' ', '\n', ' of ', ' in ', '; track ', ' and ', 'new ', "'{#if'", "'@if ('", "'<!--'", "'ref('", '\ud83d'],
  ];
  const blocks = ['@if (a) {', '@else if (a) {', '@for (a) {', '@switch (a) {', '@empty () {', '@defer () {'];
  const part = () =>
    pick([
      () => `<${pick(['template', 'p'])} ${pick(names)}="${text(values, 4)}">`,
      () => `{{ ${text(values, 4)} }}`,
      () => pick(['</p>', '<br/>', '<!--', '-->', '\n', '{#each a}', '{#await a}', 'useState(', ...blocks]),
    ])();
  const codes = new Set();
  for (let round = 0; round < 8000; round++) {
    const template = part() + part() + part();
    const { valid, diagnostics } = validateTemplate(template, { context: { a: 1 } });
    assert.equal(valid, !diagnostics.some(({ severity }) => severity === 'error'));
    const places = diagnostics.map(({ span }) => span.line * 1e6 + span.col);
    assert.deepEqual(
      places,
      places.toSorted((a, b) => a - b),
      template,
    );
    for (const { code, span, suggestion } of diagnostics) {
      assert.match(template.split('\n')[span.line - 1][span.col - 1], /\S/, template);
      codes.add(code);
      assert.match(suggestion, /\w/, template);
    }
  }
  assert.deepEqual([...codes].sort(), Object.values(CODES).sort());
});

test('a long expression is judged, and a deep one is refused by name', () => {
  assert.equal(only(`{{ ${'a+'.repeat(100_000)}a.constructor }}`).code, CODES.EXPR_UNSUPPORTED);
  assert.match(only(`{{ ${'('.repeat(100_000)} }}`).message, /nested more than/);
});

const validate = (template) => validateTemplate(template, { context: { a: 1 } });

test('validation is linear on input that invites rescanning', () => {
  for (const [before, unit, after] of [
    ['', '{{', ''],
    ['', '{{ b }}\n', ''],
    ['', '<a ', ''],
    ['', '<!--', ''],
    ['', '<a "', '>'],
    ['<a b', ' ', 'c>'],
    ['<a ', '[', '>'],
    ['', '@if (', ')'],
    ['', '@if (', `)${' '.repeat(4000)}`],
    ['ref', ' ', ''],
    ['', '{#if ', ''],
    ['{', 'a.', ''],
    ['', '{a}', ''],
    ['', '<template @case>', ''],
    ['<template @for="', 'x', '">'],
    ['<template @for="x of ', ' ', '\nx\ny">'],
    ['<template @for="x of y', ' ', 'z\nz">'],
    ['<template @for="x of y', '; track z', '\nz">'],
    ['<p v-for="', 'x ', '">'],
    ['{{ a', '.prototype', ' }}'],
  ]) {
    assertLinear(before + unit, (size) => before + filled(unit, size) + after, validate);
  }
});

test('validation is linear with many loops and many unknown names', () => {
  const loop = (_, n) => `<template @for="item${n} of a; track other${n}">`;
  assertLinear('names', (size) => Array.from({ length: size / 32 }, loop).join(''), validate);
  const long = (size) => `<template @for="${'x'.repeat(size / 2)} of a">{{ ${'y'.repeat(size / 2)} }}`;
  assertLinear('long names', long, validate);
});

test('validation is linear on random repeated pieces', () => {
  const { text } = seeded(5);
  const pieces = [
    ...'<>"\'=(){};\n ',
    '<template ',
    '@for="x of ',
    ' :a=',
    '{{',
    '}}',
    '@if',
    '{#if',
    'a',
    '</',
    '<!--',
  ];
  for (let round = 0; round < 100; round++) {
    const [before, unit, after] = [text(pieces, 4), text(pieces, 4) || 'a', text(pieces, 4)];
    assertLinear(JSON.stringify([before, unit, after]), (size) => before + filled(unit, size) + after, validate);
  }
});
