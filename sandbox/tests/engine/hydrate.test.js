// The client's options and extension points: the disposer, mismatches, raw markup and registered directives.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Window } from 'happy-dom';
import { batch, computed, hydrate, raw, registerDirective, signal } from '../../engine/runtime/index.js';
import { collecting } from './support.js';

const { document, Node } = new Window();
Object.assign(globalThis, { document, Node });

function mount(template, context = {}, options = {}) {
  const root = document.createElement('div');
  root.innerHTML = template;
  const stop = hydrate(root, context, options);
  return { root, stop, html: () => root.innerHTML.replace(/<!--.*?-->/g, '') };
}

test('the disposer stops updates, drops listeners and removes what directives rendered', () => {
  const n = signal(1);
  const { root, stop, html } = mount(
    '<button :id="n()" @click="n.set(9)">{{ n() }}</button><template @if="n()">a</template>' +
      '<template @for="x of [n()]; track x">b</template><template @for="x of [n()]">c</template>' +
      '<template @for="x of []"></template><template @empty>d</template>',
    { n },
  );
  assert.equal(html(), '<button id="1">1</button>abcd');
  stop();
  n.set(2);
  root.querySelector('button').click();
  assert.deepEqual([html(), n()], ['<button id="1">1</button>', 2]);
});

test('a branch that is going away is not evaluated again', () => {
  const user = signal({ name: 'Ada' });
  const seen = [];
  const { html } = mount('<template @if="user()"><p>{{ seen.push(user()) }}</p></template>', { user, seen });
  user.set(null);
  assert.deepEqual([html(), seen.length], ['', 1]);
});

test('keyed rows keep their nodes, and their handlers see the new item', () => {
  const [rows, picked] = [signal([{ id: 1 }, { id: 2 }]), signal('')];
  const { root } = mount(
    '<template @for="row of rows(); track row.id"><a @click="picked.set(row.name + $index)"></a></template>',
    { rows, picked },
  );
  const [first, second] = root.children;
  rows.set([{ id: 2 }, { id: 1, name: 'one' }]);
  assert.ok(root.children[0] === second && root.children[1] === first);
  first.click();
  assert.equal(picked(), 'one1');
});

test('computeds and batches reach the page', () => {
  const n = signal(1);
  const { html } = mount('{{ n() }}/{{ double() }}', { n, double: computed(() => n() * 2) });
  batch(() => {
    n.set(2);
    assert.equal(html(), '1/2');
  });
  assert.equal(html(), '2/4');
});

test('a binding that feeds itself through a computed ends in a diagnostic', () => {
  const n = signal(1);
  const options = collecting();
  mount('{{ n.set(next()) }}', { n, next: computed(() => n() + 1) }, options);
  assert.deepEqual(options.codes, ['BN_EFFECT_LOOP']);
});

test('raw markup becomes nodes in text, is not itself hydrated, and can turn back into text', () => {
  const value = signal(raw('<b>{{ 1 }}</b>'));
  const { html } = mount('<p title="{{ value() }}">[{{ value() }}]</p>', { value });
  assert.equal(html(), '<p title="[object Object]">[<b>{{ 1 }}</b>]</p>');
  value.set('a & b');
  assert.equal(html(), '<p title="a &amp; b">[a &amp; b]</p>');
  assert.equal(mount('<a :lang="a" :href="b"></a>', { a: raw('en'), b: raw('data:,') }).html(), '<a lang="en"></a>');
});

test('registered directives react to signals', () => {
  registerDirective('flag', { on: 'template', client: (name, context) => context[name]() });
  registerDirective('say', { on: 'element', client: (name, context) => context[name]() });
  const [beta, word] = [signal(false), signal(undefined)];
  const template = '<template @flag="beta">new</template><template @else>old</template><p @say="word">{{ 1 }}</p>';
  const { html } = mount(template, { beta, word });
  assert.equal(html(), 'old<p>1</p>');
  beta.set(true);
  word.set('{{ 2 }}');
  assert.equal(html(), 'new<p>{{ 2 }}</p>');
  assert.equal(mount(template, { beta, word }).html(), 'new<p>{{ 2 }}</p>');
});

test('a deferred placeholder with content gets a second pass', () => {
  assert.equal(mount('<p data-bn-defer="d0">{{ a }}</p>', { a: '{{ 2 }}' }).root.textContent, '2');
});

test('a mismatch goes to onMismatch first, and is the only thing that recover throws on', () => {
  const options = collecting({ recover: 'throw', onMismatch: () => options.codes.push('mismatch') });
  const code = 'BN_HYDRATE_MARKERS_WITHOUT_TEMPLATE';
  assert.throws(() => mount('<p><!--bn:if-->a</p>', {}, options), { code });
  mount('{{ # }}', {}, options);
  assert.deepEqual(options.codes, ['mismatch', code, 'BN_EXPR_INVALID_TOKEN']);
});

test('dev logs what no callback takes, except faults in expressions', (context) => {
  const logs = ['warn', 'error'].map((level) => context.mock.method(console, level, () => {}).mock);
  const template = '{{ # }}<template @for="x of 5"></template>';
  for (const options of [{}, { dev: true }, collecting({ dev: true })]) mount(template, {}, options);
  assert.deepEqual(
    logs.map((log) => log.callCount()),
    [1, 0],
  );
});
