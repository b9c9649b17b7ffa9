// The server's options and extension points: markers, deferred blocks, raw markup and registered directives.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { raw, registerDirective, unregisterDirective } from '../../engine/runtime/index.js';
import { render, resolveDeferred } from '../../engine/server/index.js';
import { collecting } from './support.js';

test('hydratable wraps what is shown in markers', () => {
  for (const [template, expected] of [
    ['<template @if="0">a</template>', ''],
    ['<template @if="0">a</template><template @else>b</template>', '<!--bn:if-->b<!--/bn:if-->'],
    ['<template @switch="1"><template @case="1">a</template></template>', '<!--bn:switch-->a<!--/bn:switch-->'],
    ['<template @for="x of []">a</template><template @empty>b</template>', '<!--bn:empty-->b<!--/bn:empty-->'],
    ['<template @for="x of [1]">a</template>', '<!--bn:for--><!--bn:for:item-->a<!--/bn:for:item--><!--/bn:for-->'],
    [
      `<template @for="x of ['a >']; track x">a</template>`,
      '<!--bn:for--><!--bn:for:item:key=a%20%3E-->a<!--/bn:for:item--><!--/bn:for-->',
    ],
    ['<template @defer>a</template>', '<div data-bn-defer="d0"></div><!--bn:defer:d0-->'],
  ]) {
    assert.equal(render(template, {}, { hydratable: true }), expected);
  }
});

test("deferred blocks render later, and in a loop see only that loop's variables", () => {
  const options = {};
  const template =
    '<template @defer>{{ who }}</template>' +
    '<template @for="n of [7]"><template @defer>{{ who }}{{ n }}</template></template>';
  for (const who of ['Ada', 'Lin']) {
    assert.equal(render(template, { who }, options), '<div data-bn-defer="d0"></div><div data-bn-defer="d1"></div>');
    assert.deepEqual(
      resolveDeferred(options).map(({ id, html }) => `${id} ${html}`),
      [`d0 ${who}`, 'd1 7'],
    );
  }
  assert.deepEqual(resolveDeferred({}), []);
});

test("a deferred block's script fills its placeholder, and its content cannot end the script", () => {
  const options = {};
  render('<template @defer><script>1</script></template>', {}, options);
  const [{ html, script }] = resolveDeferred(options);
  const placeholders = { '[data-bn-defer="d0"]': {} };
  const document = { querySelector: (selector) => placeholders[selector] };
  runInNewContext(/^<script>(.*?)<\/script>/.exec(script)[1], { document });
  assert.equal(placeholders['[data-bn-defer="d0"]'].innerHTML, html);
});

test('raw markup is trusted in interpolations only, and never as a URL', () => {
  const context = { markup: raw('<b id="x">'), url: raw('javascript:go()'), fake: { value: '<b>' } };
  const options = collecting();
  assert.equal(render('{{ markup }} {{ fake }}', context), '<b id="x"> [object Object]');
  assert.equal(
    render('<a title="{{ markup }}" :lang="markup" class="{{ markup }}" :href="url"></a>', context, options),
    '<a title="<b id=&quot;x&quot;>" lang="&lt;b id=&quot;x&quot;&gt;" class="&lt;b id=&quot;x&quot;&gt;"></a>',
  );
  assert.deepEqual(options.codes, ['BN_UNSAFE_URL']);
});

test('registered directives act as a condition or as text, until unregistered', () => {
  registerDirective('flag', { on: 'template', server: (name, context) => context.flags[name] });
  registerDirective('say', { on: 'element', server: (key, context) => context.words[key] });
  const context = { flags: { on: true }, words: { hi: '<{{ 1 }}>' } };
  const branches = (flag) => `<template @flag="${flag}">new</template><template @else>old</template>`;
  assert.equal(render(branches('on') + branches('off'), context), 'newold');
  assert.equal(render('<template @flag="on" @if="0">a</template>', context), '');
  assert.equal(render('<p @say="hi">a</p><p @say="no">{{ 2 }}</p>', context), '<p>&lt;{{ 1 }}&gt;</p><p>2</p>');
  ['flag', 'say'].forEach(unregisterDirective);
  assert.equal(render(`${branches('on')}<p @say="hi">a</p>`, context), `${branches('on')}<p>a</p>`);
});

test("a directive's output is parsed again", () => {
  const template = '<template @if="1"><p><template @if="1"><div>a</div></template>b</p></template>';
  assert.equal(render(template), '<p></p><div>a</div>b');
});

test('scripts and styles are left alone in any letter case', () => {
  const template = '<SCRIPT :id="1">{{ 1 }}</SCRIPT><Style>{{ 1 }}</Style>';
  assert.equal(render(template), template);
});

test('render throws where the official server does', () => {
  assert.throws(() => render(null), TypeError);
  assert.throws(() => render('{{ bare }}', { bare: Object.create(null) }), TypeError);
  assert.throws(() => render('<template @for="x of xs; track x"></template>', { xs: ['\ud83d'] }), URIError);
});

test('a second directive on an @else is passed over, and a line break after a tag name stays', () => {
  assert.equal(render('<template @if="0"></template><template @else @if="1">a</template>'), 'a');
  assert.equal(render('<a\n:id="1" title="b">c</a><b\n:id="null">d</b>'), '<a\nid="1" title="b">c</a><b>d</b>');
});
