// The examples are model-written.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { overrule } from '../../worker/syntax/false-alarms.js';
import { NAMES, TRIGGERS, chooser, correctTemplate, errorsOf, standingErrors, validate } from './support.js';

const beforeElse = (body) => `<template @if="a">${body}</template><template @else>no</template>`;

const CORRECT = [
  ...['<br>', '<BR>', '<hr><hr>', '<input value=a>', '<img alt="a/">', '<input :value="a" disabled>', '</br>'].map(
    beforeElse,
  ),
  ...['<ul><li>a<li>b</ul>', '<li>a', '<p>a<p>b', '<select><option>a<option>b</select>'].map(beforeElse),
  ...['<a href=/docs/>d</a>', '{{ a <b }}', '<input></input><br>', '<textarea><b></textarea>'].map(beforeElse),
  beforeElse('<script>if (a <b && c> d) write("<div>")</script>'),
  beforeElse(beforeElse('<br>')),
  '<template @for="r of rows; track r"><li><input></li></template>\n<!-- or --><template @empty>no</template>',
  '<template @switch="a"><template @case="1"><a href=/a/>x</a><a href=/b/>y</a></template><template @default>z</template></template>',
  '<p>See ref (2)</p>',
  '<p title="see ref (2)">x</p>',
  '<p>Pay in $state (USD); useMemo (a hook) is unrelated.</p>',
  '<p :title="order.ref()" @click="a.useState(1)">{{ order.ref() }} {{ \'ref(\' }}</p>',
  '<!-- no useState(), {#if a} or @if (a) { here -->',
  '<code>{#each a as b}</code><pre>@if (a) { b }</pre>',
  '<p>Ask @if (you like) {{ a }}</p>',
  '<style>@if ($dark) { p { color: red } } p::after { content: "{{ a b }}" }</style>',
  '<!-- {{ old value }} -->',
  '<!-- {{ --><p>{{ a }}</p>',
  '<script>const s = "{{";</script><p>{{ a }}</p>',
  '<script>const s = "{{{ a b }}} <p v-if=a @for=b>"; db.ref("x"); // useEffect()</script>',
  '<script>const s = "<!--";</script>{{ a.ref() }}',
  '<script type="application/json">{"a": "<p v-if=a>", "b": "{{ b }}"}</script>',
  '<textarea><template @else><p v-if="a">{{ a }}</textarea>',
  '<p :title="\'{{ a b }}\'">x</p>',
  '<template @if="a &amp;&amp; b &lt; 3 &#38;&#x26; c &gt;= 1">x</template>',
  '<template @if="a === &quot;it\'s&quot;">x</template>',
  '<template @if=a&amp;&amp;b>x</template>',
  '<template @if="a &amp;&amp; b.ref()">x</template>',
  '<template @switch="a &gt; 1"><template @case="&apos;x&apos;">x</template></template>',
  '<template @for="r of a &amp;&amp; rows; track r.id">x</template>',
  '<template @for="let r of rows">{{ r }}</template>',
  '<template @for="const r of rows; track r.id"><br></template><template @empty>x</template>',
  '😀\r\n\t😀 ref (1)\r\n' + beforeElse('😀<br>'),
];

const WRONG = [
  '<template @else>x</template>',
  '<template @if="a"><br></template><hr><template @else>x</template>',
  '<template @if="a"><br></template><p>b</p><template @else>x</template>',
  '<template @if="a">x</template><li><template @else>x</template>',
  'See ref (2)<ul><li><template @if="a"><br></template></li><template @else>x</template></ul>',
  '<template @if="a"><br><template @else>x</template></template>',
  '<template @for="r of rows"><br></template><template @else>x</template>',
  '<template @if="a"><br></template><template @empty>x</template>',
  '<template @if="a"><div>x</template><template @else>x</template>',
  '<br><template @case="1">x</template>',
  beforeElse('<input v-model="a">'),
  beforeElse('<input :value="a ?? b">'),
  beforeElse('<br @if="a">'),
  '<script>const n = ref(0)</script>',
  '<script>// ref(1)\nconst n = $state(0)</script>',
  '<p>{{ useState(0) }}</p>',
  '{#if a}x{/if}',
  '{{#if a}}x{{/if}}',
  '@if (a) { x }',
  '<!-- @if ( -->@if (a) { x }',
  '<!-- {#if -->{#if a}x',
  '<p>See ref (2) {{ a ?? b }}</p>',
  '{{ order?.ref() }}',
  '<!-- {{ --><p>{{ a ?? b }}</p>',
  '<script>const s = "<!--";</script>See ref (2)<p v-if="a">x</p>',
  '<!-- never closed {{ a b }}',
  '<!-->{{ a b }}-->',
  '<p>{{ a }</p><p>{{ b }}</p>',
  '<script type="application/json">{"a": "{{ a ?? b }}"}</script>',
  '<textarea>{{ a ?? b }}</textarea>',
  '<pre>{{ a ?? b }}</pre>',
  '<style>p { color: {{ a ?? b }} }</style>',
  '<p>{{ a &amp;&amp; b }}</p>',
  '<p title="{{ a &gt; b }}">x</p>',
  '<p :hidden="a &amp;&amp; b">x</p>',
  '<p @if="a &amp;&amp; b">x</p>',
  '<template @if="a &amp; b">x</template>',
  '<template @if="a &amp;amp;&amp;amp; b">x</template>',
  '<template @if="a &amp;&amp; b?.c">x</template>',
  '<template @if="a === &quot;x">x</template>',
  '<template @if="a &amp;&amp; b[&quot;constructor&quot;]">x</template>',
  '<template @for="let r in rows">x</template>',
  '<template @for="r, i of rows">x</template>',
  '<template @for="let r of rows; let i = index">x</template>',
  '<template @for="let r of rows?.all">x</template>',
];

test('overrules every error of a correct template', () => {
  assert.deepEqual(
    CORRECT.filter((template) => errorsOf(template).length === 0),
    [],
    'these raise no alarm',
  );
  assert.deepEqual(
    CORRECT.filter((template) => standingErrors(template).length > 0),
    [],
  );
});

test('leaves an error standing in a wrong template', () => {
  assert.deepEqual(
    WRONG.filter((template) => standingErrors(template).length === 0),
    [],
  );
});

test('judges each error of a template apart', () => {
  const template = `See ref (2)\n${beforeElse('<br>{{ a ?? b }}')}\n<template @empty></template>`;
  assert.deepEqual(
    errorsOf(template).map(({ code, overruled }) => [code, overruled]),
    [
      ['BN_E_FOREIGN_DIRECTIVE', true],
      ['BN_E_EXPR_UNSUPPORTED', false],
      ['BN_E_ORPHAN_BRANCH', true],
      ['BN_E_ORPHAN_BRANCH', false],
    ],
  );
});

test('a function of the case may be called ref', () => {
  assert.equal(standingErrors('{{ ref() }}', ['ref']).length, 0);
  assert.equal(standingErrors('{{ ref() }}', ['other']).length, 1);
});

test("returns the validator's own diagnostics, and overrules no warning", () => {
  const template = '<template @for="r of rows"><br></template><template @empty>x</template>';
  const [warning, error] = validate(template);
  assert.deepEqual(overrule(template, [warning, error], validate), [
    { ...warning, overruled: false },
    { ...error, overruled: true },
  ]);
});

test('needs only codes and positions, and keeps an error that it does not know', () => {
  const terse = (source) => [
    { code: 'NEW_RULE', severity: 'error', span: { line: 1, col: source.indexOf('x') + 1 } },
    ...validate(source).map(({ code, severity, span }) => ({ code, severity, span })),
  ];
  const template = `${beforeElse('<br>')}x`;
  assert.deepEqual(
    overrule(template, terse(template), terse).map(({ overruled }) => overruled),
    [false, true],
  );
});

test('false alarms in any combination fail nothing', () => {
  const random = chooser(3);
  let alarms = 0;
  for (let round = 0; round < 300; round++) {
    const template = correctTemplate(random, TRIGGERS);
    alarms += errorsOf(template).length;
    assert.deepEqual(standingErrors(template), [], template);
  }
  assert.ok(alarms > 300);
});

test('no combination of false alarms hides a real error', () => {
  const random = chooser(4);
  const mistakes = ['{{ a ?? b }}', '<p v-if="a">x</p>', '<hr><template @else>x</template>', '<b :id="a b">x</b>'];
  for (let round = 0; round < 300; round++) {
    const around = () => correctTemplate(random, TRIGGERS, 1);
    const template = around() + beforeElse(around() + random.pick(mistakes) + around()) + around();
    assert.notEqual(standingErrors(template).length, 0, template);
  }
});

test('a single-brace error stands where it is drift, and only there', () => {
  for (const drifted of ['<h2>{user.name}</h2>', '<p>${n}</p>', '<Show when={a}></Show>', '<a href={url}>{{ a }}</a>', '<a {a}>']) {
    assert.equal(standingErrors(drifted, NAMES).length, 1, drifted);
  }
  for (const literal of ['<style>p{color}</style>', '<!-- {a} -->', '<p :title="go({a})">', '{{ go({a}) }}', '{{ a }} {other}']) {
    assert.deepEqual(errorsOf(literal, NAMES).map(({ overruled }) => overruled), [true], literal);
  }
  const beside = errorsOf('<code>/{id}</code><p>{n}</p>', NAMES);
  assert.deepEqual(beside.map(({ overruled }) => overruled), [true, false]);
});
