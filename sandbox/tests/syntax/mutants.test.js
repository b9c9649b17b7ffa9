import assert from 'node:assert/strict';
import { test } from 'node:test';

import { render } from '../../engine/server/index.js';
import { COPY_JOBS } from '../../worker/syntax/copies.js';
import { nodesOf } from '../../worker/syntax/javascript.js';
import { TRIGGERS, chooser, correctTemplate, standingErrors } from './support.js';

/** The copies of a template, after its probes have watched it being rendered with each context. */
function copiesOf(template, ...contexts) {
  const job = { template, data: { context: contexts[0] }, app: false };
  const probed = COPY_JOBS.probed(job);
  const pages = contexts.map((context) => {
    const seen = [];
    const html = render(probed.templates.at(-1), { ...context, [probed.function]: (id, value) => (seen.push([id, value]), value) });
    assert.equal(html, render(template, context));
    return seen;
  });
  return COPY_JOBS.copies({ ...job, pages: contexts.length ? pages : null });
}

const broken = (...given) => copiesOf(...given).broken.map(({ template }) => template);
const rewritten = (template, change, app = false) =>
  COPY_JOBS.copies({ template, data: {}, app, pages: null }).rewrites.flatMap(({ each }) => each).find((one) => one.change.includes(change))?.template;

function scriptsOf(code, context = {}) {
  const copies = COPY_JOBS.copies({ template: `<script>${code}</script>`, data: { context }, app: true, pages: null });
  return copies.broken.map(({ template }) => template.slice('<script>'.length, -'</script>'.length));
}

test('drops a condition and empties each branch, and says where each copy can differ', () => {
  const { broken: copies } = copiesOf('<p>\n<template @if="a">yes</template><template @else>no</template></p>', { a: true }, { a: false });
  assert.deepEqual(
    copies.map(({ change, line, template, pages }) => [change, line, template.slice(4, -4), pages]),
    [
      ['drop the condition of @if="a"', 2, '<template @if="true">yes</template><template @if="!(a)">no</template>', [1]],
      ['empty the branch @if="a"', 2, '<template @if="a"></template><template @else>no</template>', [0]],
      ['always show the branch @else', 2, '<template @if="a">yes</template><template @if="true">no</template>', []],
      ['empty the branch @else', 2, '<template @if="a">yes</template><template @else></template>', [1]],
    ],
  );
});

test('a branch that is never shown is one finding, and nothing in it is broken', () => {
  const template = '<template @for="r of rows">x</template><template @empty>{{ a ? 1 : 2 }}<i :id="a"></i></template>';
  const copies = copiesOf(template, { rows: [1, 2] });
  assert.deepEqual(
    copies.unreached.map(({ change, template: copy }) => [change, copy]),
    [['nothing ever shows the branch @empty', '<template @for="r of rows">x</template><template @empty></template>']],
  );
  assert.deepEqual(copies.broken.map(({ change }) => change), ['run the loop @for="r of rows" only once', 'hard-code rows']);
  assert.deepEqual(copiesOf(template, { rows: [1] }, { rows: [], a: 1 }).unreached.map(({ change }) => change), ['a is never false']);
});

test('runs a loop once, however its header is written', () => {
  for (const header of ['r of rows', 'let r of rows; track r', 'of of rows', 'r of a ? rows : []', 'r of a &amp;&amp; rows']) {
    const [once] = broken(`<template @for="${header}">x</template>`);
    assert.equal(render(once, { a: true, rows: [1, 2, 3] }), 'x', header);
  }
});

test('a frozen value renders as the live one did', () => {
  const template = '<p title="{{ a }}" id={{a}}>{{ a }}</p>';
  const a = '<b>"Tom" & \'Jo\'</b> $& {x}';
  const copies = broken(template, { a });
  assert.equal(copies.length, 3);
  for (const copy of copies) assert.equal(render(copy, { a }), render(template, { a }));
  assert.deepEqual(standingErrors(broken('{{ a }}', { a: '{{ a b }} {#if a}' })[0]), []);
});

test('removes a handler, and each of its jobs in turn', () => {
  assert.deepEqual(broken('<form @submit="$event.preventDefault()"></form>'), ['<form></form>']);
  assert.deepEqual(broken(`<i @keyup="$event.preventDefault(); a &amp;&amp; b(';'); c();"></i>`), [
    '<i></i>',
    '<i @keyup="$event.preventDefault();  c();"></i>',
    `<i @keyup="$event.preventDefault(); b(';'); c();"></i>`,
    `<i @keyup="$event.preventDefault(); a &amp;&amp; b(';'); "></i>`,
  ]);
});

test("gives a call the first row's argument", () => {
  const [, , copy] = broken('<template @for="r of rows(); track r"><i @click="go(r.id)"></i></template>');
  assert.match(copy, /@click="go\(\(rows\(\)\)\[0\]\.id\)"/);
});

test('breaks an expression where a careless answer would', () => {
  const values = (code, ...contexts) => broken(`<p :id="${code}"></p>`, ...contexts).map((copy) => copy.slice(8, -6)).filter((copy) => !/^(?:|true|6|'x')$/.test(copy));
  assert.deepEqual(values('a && b', { a: true, b: true }), ['b', 'a']);
  assert.deepEqual(values("a ? 'x' : 'y'", { a: true }, { a: false }), ["false ? 'x' : 'y'", "true ? 'x' : 'y'"]);
  assert.deepEqual(values('n() >= limits.most', { n: () => 3, limits: { most: 2 } }), ['n() > limits.most', 'n() >= 2']);
  assert.deepEqual(values('p() * q()', { p: () => 2, q: () => 3 }), ['q()', 'p()']);
  assert.deepEqual(values("s().trim().includes('a')", { s: () => 'a' }), ["s().includes('a')", "s().trim().length"]);
});

test("breaks an app's scripts, and every copy still parses", () => {
  const code = `import { most } from 'data'
    function add(x) { if (!x) return; list.set(list().filter((one) => one.id !== x)); setTimeout(save, 300) }
    list.set([...list(), 1])`;
  const copies = scriptsOf(code, { most: 3 });
  for (const part of ['const most = 3', 'if (true)', 'if (false)', 'list.set(list())', '.slice(0, 0)', 'save, 150', 'save, 600', '[1, ...list()]', 'return; ; setTimeout']) {
    assert.ok(copies.some((copy) => copy.includes(part)), part);
  }
  const { templates: [template] } = COPY_JOBS.probed({ template: `<script>${code}; const f = () => ({}); if (a) b = c ? d : e\nelse f()</script>`, data: {}, app: true });
  for (const copy of [...copies, template.slice(template.lastIndexOf('<script>') + 8, -9)]) assert.ok(nodesOf(copy, 0, 'module').length, copy);
});

test('makes no copy that could not differ', () => {
  const templates = [
    '<p>Hello</p><!-- {{ a }} <b :id="a"> -->',
    "{{ 'a' }} {{ 1 + 2 }} {{ }} {{ true }}",
    '<template @if="a"> </template>',
    '<template @for="r of [1]">x</template>',
    '<template><p :id="a">{{ a }}</p><template @if="a">x</template></template>',
    '<form :key="a" :id="null" @drop="$event.preventDefault()" @click="save"></form>',
    '<script id="{{ a }}">a && b("{{ a }}")</script><style>{{ a }}</style>',
  ];
  assert.deepEqual(templates.flatMap((template) => broken(template)), []);
  for (const guarded of [
    '<template @if="error()"><p role="alert">{{ error() }}</p></template>',
    '<template @if="rows.length > 0"><ul><template @for="r of rows; track r"><li>x</li></template></ul></template>',
  ]) {
    assert.ok(!broken(guarded).some((copy) => copy.includes('"true"')), guarded);
  }
  assert.deepEqual(scriptsOf('const a = [u && u.name, list ?? [], list.length > 0, list.slice()]; console.log(a)'), []);
  for (const test of ['s.length < 3', "!s.startsWith('a')"]) assert.ok(scriptsOf(`if (s && ${test});`).includes(`if (${test});`), test);
});

test('hedges on every value in the text, and on none in an attribute', () => {
  assert.equal(copiesOf('<p id="{{ a }}">{{ n() }} of {{a}}{{ 1 }}</p>').hedged, '<p id="{{ a }}">{{ n() }} / {{ n }} / {{ n() }} of {{a}} / {{a}} / {{a}}{{ 1 }}</p>');
  assert.equal(copiesOf('<p>Hello</p>').hedged, null);
});

test('rewrites an answer in ways that a user would not notice', () => {
  assert.equal(rewritten('<p class="a">x<br></p>', 'class'), '<p class="extra a">x<br class="extra"></p>');
  assert.equal(rewritten('<ul>\n<li> <b>a</b>, b </li></ul>', 'less'), '<ul><li><b>a</b>, b</li></ul>');
  assert.equal(rewritten('<p><b>a</b>,</p>', 'more'), '<p>\n    <b>a</b>,\n    </p>');
  assert.equal(rewritten('<label>Age <input /></label>', 'label'), '<label for="field-1">Age </label><input id="field-1" />');
  assert.equal(rewritten('<div id="app">x</div><script></script>', 'wrap', true), '<div id="app"><div>x</div></div><script></script>');
  assert.equal(
    rewritten('<template @if="a"><p>x</p></template><template @else>y</template>', 'hide'),
    '<p :hidden="!(a)">x</p><span :hidden="!!(a)">y</span>',
  );
  assert.equal(rewritten('<template @if="a"><input /></template>', 'hide'), undefined);
  assert.equal(rewritten('<pre>\n<p>a</p></pre>', 'indent'), undefined);
});

test('every copy of a correct template is valid and new', () => {
  const random = chooser(5);
  const context = { a: 'x', n: () => 1, user: { price: 2, ref: () => 1 }, rows: [{ id: 1 }] };
  let total = 0;
  for (let round = 0; round < 20; round++) {
    const template = correctTemplate(random, TRIGGERS, 2);
    const copies = [...broken(template), ...broken(template, context)];
    total += copies.length;
    for (const copy of copies) assert.deepEqual([copy === template, standingErrors(copy)], [false, []], copy);
  }
  assert.ok(total > 300);
});

test('samples the copies of a huge template from end to end', () => {
  const copies = copiesOf('<p>{{ a }}</p>\n'.repeat(5000)).broken;
  assert.ok(JSON.stringify(copies).length < 4 * 2 ** 20);
  assert.ok(copies.at(-1).line > 4000);
});
