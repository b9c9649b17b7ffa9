// The examples are model-written.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { readAppDrift, readDrift } from '../../worker/syntax/drift.js';
import { NAMES, TRIGGERS, chooser, correctTemplate, findDrift } from './support.js';

const names = ['name', 'items', 'user', 'open', 'price', 'count', 'id', 'go'];

const FOREIGN = {
  vue: [
    '<p v-if="open">x</p>',
    '<p v-else>x</p>',
    '<li v-for="i in items" :key="i">{{ i }}</li>',
    '<input v-model.trim="name">',
    '<my-box v-model:title="name" />',
    '<p v-bind="user" v-on="go" v-once>x</p>',
    '<template #footer>x</template>',
    '<template v-slot:head>x</template>',
    '<form @submit.prevent="go()"></form>',
    '<input @keyup.enter="go()">',
    '<a :[name]="id">x</a>',
    '<script setup></script>',
    '<script>const n = ref(0)</script>',
    '<script>const n = ref<number>(0)</script>',
    '<script>const n = Vue.ref(0)</script>',
    "<script type=module>import { ref } from 'vue'</script>",
    '<p v-if="open">{{ name | capitalize }}</p>',
    '<pre><b v-if="open">x</b></pre>',
    '<template><p>{{ a }}</p></template><script>export default { name: "Hi", data() { return {} } }</script>',
    '<!-- {{ --><p v-show="open">x</p>',
    '<p title="oops>x</p><b v-if=open>y</b>',
  ],
  angular: [
    '<p *ngIf="open">x</p>',
    '<p *ngSwitchDefault>x</p>',
    '<a [href]="name" (click)="go()">x</a>',
    '<input [(ngModel)]="name" #field>',
    '<input ngModel>',
    '<p ng-repeat="i in items">x</p>',
    '<ng-container>x</ng-container>',
    '@if (open) { <p>x</p> }',
    '@if (open()) {\n<p>x</p>\n} @else {\n<p>y</p>\n}',
    "@if (name().includes('@')) { x }",
    '@if (count() <price) { <b>x</b> }',
    '@for (i of items(); track i.id) { <li>{{ i | json }}</li> } @empty { none }',
    '@if (open) {{{ name }}}',
    '@case (1) { one }',
    '@defer { <p>x</p> }',
    '@let total = price * 2;',
    '<!-- @if ( -->@if (open()) { x }',
  ],
  svelte: [
    '{#if open}<p>{name}</p>{:else}no{/if}',
    '{#each items as i (i.id)}<li>{i.name}</li>{/each}',
    '{#key id}x{/key}',
    '<p>{@html name}</p>',
    '<button on:click={() => (count += 1)}>+</button>',
    '<input bind:value={name}>',
    '<p class:on={open} use:tip>x</p>',
    '<svelte:head></svelte:head>',
    '<script>let { a } = $props();</script>',
    '<script>let a = $derived.by(() => 1);</script>',
    '<p class="{#if open}on{/if}">x</p>',
  ],
  alpine: [
    '<div x-data="{ open: false }"><button @click.prevent="open = true">x</button></div>',
    '<template x-for="i in items"><li x-text="i"></li></template>',
    '<input x-model.number="count">',
    '<p x-html="name" x-init="go()" x-ref="p" x-cloak>x</p>',
    '<p @click.outside="go()">x</p>',
  ],
  react: [
    '<p className="a">{name}</p>',
    '<label htmlFor="a">x</label>',
    '<button onClick={go}>x</button>',
    '<button onClick="go()">x</button>',
    '<p className={open ? (name) : [id]}>x</p>',
    '<p style={{ color: name }}>x</p>',
    '{open && <p>x</p>}',
    '{count < 5 && (\n<p>x</p>\n)}',
    '{open ? <b>x</b> : null}',
    '<ul>{items.map((i) => <li>{i}</li>)}</ul>',
    '<table>{[...users].map(user => ({ ...user }))}</table>',
    '<><p>x</p></>',
    '<div>{/* note */}</div>',
    '<script>const r = useRef(null)</script>',
    'const [n, setN] = useState(0);\n<p>x</p>',
    'useEffect(() => go(), []);',
    'export default function List({ items }) {\n  return (\n    <ul>{items.length}</ul>\n  );\n}',
    '<button @click="useState(1)">x</button>',
  ],
  solid: [
    '<Show when={open()}><p>{name()}</p></Show>',
    '<For each={items()}>{(i) => <li onClick={go}>{i}</li>}</For>',
    '<p classList={{ on: open() }}>x</p>',
    '<script>const [n, setN] = createSignal(0)</script>',
  ],
  lit: [
    '<input .value=${name}>',
    '<button ?disabled=${open}>${name}</button>',
    '<button @click=${go}>x</button>',
    '<button @click="${() => go()}">x</button>',
    'html`<p>${name}</p>`',
    'html`<ul>${items.map((i) => html`<li>${i}</li>`)}</ul>`',
    'html`<p>${open ? html`<b>x</b>` : nothing}</p>`',
  ],
  handlebars: [
    '{{#if open}}x{{else}}y{{/if}}',
    '{{#each items}}<li>{{this}} {{@index}}</li>{{/each}}',
    '{{#each items as |item|}}<li>{{item}}</li>{{/each}}',
    '{{#unless open}}x{{/unless}}',
    '{{#items}}{{.}}{{/items}}{{^items}}none{{/items}}',
    '{{ #if open }}x{{ /if }}',
    '<p>{{{ name }}}</p>',
    '{{> header}}',
    '{{!-- note --}}',
    '<input {{#if open}}checked{{/if}}>',
    '<p class="{{#if open}}on{{/if}}">x</p>',
    '<script type="text/x-handlebars-template"></script>',
  ],
  jinja: [
    '{% if open %}x{% endif %}',
    '{%- for i in items -%}{{ i | upper }}{{ loop.index }}{%- endfor %}',
    '<p class="{% if open %}on{% endif %}">x</p>',
    '<input {% if open %}checked{% endif %}>',
    '<a href="{% url \'home\' %}">x</a>',
    '{# note #}<p>x</p>',
    "{{ 'on' if open else 'off' }}",
  ],
  ejs: ['<% if (open) { %><p>x</p><% } %>', '<p><%= name %></p>', '<a href="<%= name %>">x</a>'],
  other: [
    '<h2>{name}</h2>',
    '<h2>Hello, {name}!</h2>',
    '<h2>{ user.name }</h2>',
    '<h2>{town}</h2>',
    '<p>{price * count}</p>',
    "<p>{shown ? 'a' : 'b'}</p>",
    '<a href={name}>x</a>',
    '<a :href="{name}">x</a>',
    '<template @if="{open}">x</template>',
    '<button @click="{go}">x</button>',
    '<a href="/users/{id}">x</a>',
    '<textarea>{name}</textarea>',
    '<template @for="i of items"><li>{i.label}</li></template>',
    '<p>Hello ${name}</p>',
    '<img src="${photo.src}">',
    '<p>{{ price | currency }}</p>',
    '<p>{{name|upper}}</p>',
    '<template @if="items | async">x</template>',
    '{{ if .Open }}x{{ else }}y{{ end }}',
    '{{ range .Items }}<li>{{ .Name }}</li>{{ end }}',
    '@if ($open) x @else y @endif',
    '@foreach ($items as $i) {{ $i }} @endforeach',
    '<p><?= $name ?></p>',
    '<p th:text="${name}">x</p>',
  ],
};

const NATIVE = {
  prose: [
    '<p>See ref (2), cross-ref(7) and useState() in the $state (USD) column.</p>',
    '<p>Vue has v-if, Angular has *ngIf and React has className.</p>',
    '<p>Write to me@if.example, help@for.example or sales@endif.example (any time).</p>',
    '<p>Ask @if (you like) {{ name }}</p>',
    '<p>Use {curly} braces, the set {1, 2, 3} or {a, b}, and {x | x > 0}.</p>',
    '<p>{ x }</p>',
    '<p>Type {name} to insert {{ name }}.</p>',
    '<p>Set ${HOME} first. Only ${5}!</p>',
    '<p>Home | About | {{ name }}</p>',
    '<p>50% off, 5 <% of it, {5%}</p>',
    '<p>Tea && <b>cake</b>. Really? <a href="/">Yes</a></p>',
    '<p>Please return (<a href="/">how</a>) the parcel.</p>',
    '<p>Order {#12} ships from "react" street.</p>',
    '<p>&lt;% x %&gt; &lt;p v-if="a"&gt; &#123;name&#125;</p>',
    '<p>{"name": "Ada", "tags": {"a": 1}}</p>',
  ],
  comments: [
    '<!-- <p v-if="a">{% if %} {#if a} {{#each x}} {{ a | b }} <%= x %> @if (a) { useState(0) {name} --><p>x</p>',
    '<!-- never closed <p v-if="a">',
  ],
  samples: [
    '<code>{#if a}{/if} {% if a %} @if (a) { } const n = ref(0) ${x} {other}</code>',
    '<pre><code>import x from "vue";\nreturn (&lt;p&gt;);\n{items.length} of them</code></pre>',
    '<code>{% if a %}x{% endif %}</code>',
    '<textarea><p v-if="a" className="b">{% if a %}</textarea>',
    '<code>{name}</code> is {{ name }}',
  ],
  styles: [
    '<style>p{color:red}@media (min-width:1px){a{top:0}} @if ($dark) { b{name} } a::after{content:"{% if %}"}</style>',
    '<p style="--x: {a}; width: {{ count }}%">x</p>',
  ],
  scripts: [
    '<script>const s = `${name} {% if a %}`, t = "useState(0) {#if a}"; // ref(0)\n/* $state(1) */ if (a) {name}</script>',
    '<script>order.ref(); db?.ref("a"); href(1); my$state(2); items.map((i) => { return i; });</script>',
    '<script>function ref(x) { return x; } ref(1);</script>',
    '<script>const o = { ref() { return 1; } }; const quote = /"/; const s = "ref(0)";</script>',
    "<script type=module>import { ref } from 'firebase/database'; ref(db);</script>",
    "<script type=module>import { signal, computed, effect } from '@basenative/runtime'; effect(() => computed(signal));</script>",
    '<script type="application/json">{"a": {"b": "{% x %} ref(0)"}, "c": "{{ name }}"}</script>',
    '<button onclick="go(); if (a) {name}">x</button>',
  ],
  strings: [
    "{{ 'a | b' }} {{ name + ' if x else y' }} {{ '{% if a %}' }} {{ '<p v-if=a>' }} {{ 'ref(0)' }} {{ '{name}' }}",
    '<p :title="\'{#if a} ${name} a|b\'" @click="go(\'useState(0)\')">x</p>',
    '<input title="v-if, {% if a %}, {#if a}, @if (a) {, see ref (2)" placeholder="{first} {last}">',
    '<p data-config=\'{"a":{"b":1}}\' data-route="/users/{id}">x</p>',
  ],
  BaseNative: [
    '<p>${{ price }} {{ price }}% #{{ id }} @{{ name }} {{ name }}|{{ id }}</p>',
    "<p>{{ name || 'x' }} {{!open}} {{ ! open }} {{ -count }} {{- count }} {{ count / 2 }} {{ count > 1 }}</p>",
    '<p>{{ start }} to {{ end }}, {{ range }}, {{ range.min }}, {{ block }}, {{ with }}, {{ template }}</p>',
    '<p>{{ range ? 1 : 2 }} {{ range - 1 }} {{ block (1) }} {{ user.ref() }}</p>',
    '<p :class="{ on: open }" :data-x="go({name})">{{ { a: 1 }.a }} {{ {name}.name }} {{{a: 1}.a}}</p>',
    '<svg xmlns:xlink="x"><use xlink:href="#a" :xlink:href="name" xml:lang="en"/><font-face x-height="1"/></svg>',
    '<input pattern="[0-9]{3}-\\p{L}{count}" x-webkit-speech>',
    '<x-chart x-axis="t" v-align="top" @bn-pick="go()" @shown.bs.modal="go()" @htmx:load="go()"></x-chart>',
    '<a href={{name}} title="{{ name }}" :key="id" ref="a">x</a>',
    '<SELECT ONCHANGE="go()"><Option>x</Option></SELECT><switch></switch>',
    '<template @for="i of items; track i.id">{{ $index }}</template><template @empty>x</template>',
    '<template @for="loop of items">{{ loop.index }}</template>',
  ],
  'mistakes of no framework': [
    '<p @if="open">x</p><template @for="i in items"></template><template @else-if="a"></template>',
    '<a :href="{{ name }}" @click="count++">{{ a ?? b }} {{ a?.b }} {{ count.value }} {{ count | 0 }}</a>',
    "{{ items.map(t => '<i>' + t) }} {{ /a|b/.test(name) }} {{ `a ${name}` }}",
  ],
};

for (const [framework, templates] of Object.entries(FOREIGN)) {
  test(`names ${framework} and nothing else`, () => {
    const found = templates.map((template) => [template, findDrift(template, names).join()]);
    assert.deepEqual(
      found.filter(([, drift]) => drift !== framework),
      [],
    );
  });
}

for (const [kind, templates] of Object.entries(NATIVE)) {
  test(`is silent on ${kind}`, () => {
    const found = templates.map((template) => [template, findDrift(template, names).join()]);
    assert.deepEqual(
      found.filter(([, drift]) => drift),
      [],
    );
  });
}

test('lists each framework once, sorted', () => {
  assert.deepEqual(findDrift('<p v-if="a" v-show="b" *ngIf="c">{% if d %}</p>'), ['angular', 'jinja', 'vue']);
});

test("a name that the case defines is not another framework's", () => {
  assert.deepEqual(findDrift('{{ ref() }} {{ loop.index }}'), ['jinja', 'vue']);
  assert.deepEqual(findDrift('{{ ref() }} {{ loop.index }}', ['ref', 'loop']), []);
  assert.deepEqual(findDrift('<script>const n = ref(0)</script>', ['ref']), ['vue']);
});

test('no correct template drifts', () => {
  const random = chooser(1);
  for (let round = 0; round < 300; round++) {
    const template = correctTemplate(random, TRIGGERS);
    assert.deepEqual(findDrift(template, NAMES), [], template);
  }
});

test('drift is found amid correct markup, and not once it is commented out', () => {
  const random = chooser(2);
  for (const [framework, templates] of Object.entries(FOREIGN)) {
    // The others depend on being the template's only way to print.
    for (const foreign of templates.filter((template) => !/\{town|\$\{photo|oops|<!--/.test(template))) {
      const [before, after] = [correctTemplate(random, TRIGGERS, 1), correctTemplate(random, TRIGGERS, 1)];
      const template = `${before}<div>\n${foreign}\n</div>${after}`;
      assert.deepEqual(findDrift(template, [...NAMES, ...names]), [framework], template);
      assert.deepEqual(findDrift(`${before}<!-- ${foreign} -->${after}`, [...NAMES, ...names]), [], template);
    }
  }
});

test('each idiom comes with its framework, its name and its place', () => {
  assert.deepEqual(readDrift('<p className="a">\n  {name}', ['name']).idioms, [
    { framework: 'react', name: 'className', line: 1, col: 4, text: 'className="a">' },
    { framework: 'react', name: '{…}', line: 2, col: 3, text: '{name}' },
  ]);
});

test("an idiom's name leaves out the author's own words", () => {
  for (const [template, name] of [
    ['<li v-for="a in b">', 'v-for'],
    ['@for (row of rows; track row) {', '@for'],
    ['{% if a %}', '{% %}'],
    ['{{ a | upper }}', '… | filter'],
    ['<script>const a = useState(0)</script>', 'useState()'],
    ['<a href={url}>', 'href={…}'],
  ]) {
    assert.equal(readDrift(template).idioms[0].name, name);
  }
});

test('the list of idioms is bounded, and the frameworks are still all named', () => {
  const { drift, idioms } = readDrift(`${'<p v-if="a">'.repeat(300)}<p *ngIf="a">`);
  assert.equal(idioms.length, 200);
  assert.deepEqual(drift, ['angular', 'vue']);
});

test("an app's drift is read from its markup and imports, and not from its code", () => {
  const script = (code) => `<script type="module">${code}</script>`;
  const driftOf = (app) => readAppDrift(app).drift;
  assert.deepEqual(driftOf(`<p>{{ n() }}</p>${script('useState(0); const row = () => html`<p>${n}</p>`;')}`), []);
  assert.deepEqual(driftOf(`<p x-show="a"></p>${script("import { ref } from 'vue';")}`), ['alpine', 'vue']);
});
