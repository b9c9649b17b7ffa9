// What the tests of the template readers share.
import { validateTemplate } from '../../engine/validate/index.js';
import { readDrift } from '../../worker/syntax/drift.js';
import { overrule } from '../../worker/syntax/false-alarms.js';

export const findDrift = (template, names) => readDrift(template, names).drift;

export const validate = (source) => validateTemplate(source).diagnostics;

export const errorsOf = (template, names) =>
  overrule(template, validate(template), validate, names).filter(({ severity }) => severity === 'error');

export const standingErrors = (template, names) => errorsOf(template, names).filter(({ overruled }) => !overruled);

/** A seeded source of choices (Park and Miller's generator). */
export function chooser(seed) {
  let state = seed;
  const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
  const pick = (items) => items[below(items.length)];
  const several = (most, make) => Array.from({ length: 1 + below(most) }, make).join('');
  return { below, pick, several };
}

export const NAMES = ['a', 'n', 'user', 'rows', 'go'];

const PLAIN = [
  'Hello',
  '\n  ',
  '{{ n() }}',
  '${{ user.price }}',
  "{{ a || 'x | y' }}",
  "{{ a ? 'yes' : 'no' }}",
  'me@example.org',
  '😀',
  '<a :href="user.url" title="To {{ user.name }}">x</a>',
  '<button @click="n.set(n() + 1)" :disabled="n() > 3">+</button>',
  '<input pattern="[0-9]{3}" />',
];

/** Each is correct BaseNative that trips the validator, at least before an `@else`. */
export const TRIGGERS = [
  '<br>',
  '<input :value="a">',
  '<img src=/a/>',
  '<a href=/docs/>d</a>',
  '<ul><li>a<li>b</ul>',
  'See ref (2)',
  '{{ user.ref() }}',
  '<!-- useState() {{ old value }} -->',
  '<!-- {{ -->',
  '<script>const s = "<p v-if=a>{{ a b }}";</script>',
  '<textarea><b @if="a"></textarea>',
  '<code>{#if a}</code>',
  '<code>/orders/{id}</code>',
  '<input placeholder="Dear {first}" pattern="\\p{L}+" />',
  '<button @click="go({a})">x</button>',
  "{{ 'Hi {n}'.replace('{n}', a) }}",
  '<template @if="a &amp;&amp; n() &gt; 1">x</template>',
  '<template @for="let r of rows; track r">{{ r }}</template>',
];

/** A correct template, nested at random, with `extra` among its leaves. */
export function correctTemplate(random, extra = [], depth = 3) {
  const inner = () => correctTemplate(random, extra, depth - 1);
  const leaf = () => ` ${random.pick([...PLAIN, ...extra])} `;
  const shapes = [
    leaf,
    () => `<div>${inner()}</div>`,
    () => `<template @if="a">${inner()}</template>\r\n<template @else>${inner()}</template>`,
    () => `<template @for="r of rows; track r.id">${inner()}</template><template @empty>${inner()}</template>`,
    () =>
      `<template @switch="n()"><template @case="1">${inner()}</template><template @default>${inner()}</template></template>`,
  ];
  return random.several(3, () => (depth === 0 ? leaf() : random.pick(shapes)()));
}
