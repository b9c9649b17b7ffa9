// The wording of suggestions. A model acts on them, so each tells what the official one tells and no more.
// Some are wrong, as the official ones are. Better advice would give a lift that the real tools do not give.

/** @typedef {string | null} Value An attribute's value. */
/** @typedef {(value: Value, name?: string) => string} Advice */

/** The author's own text, cut short if it is huge. @param {Value | undefined} text @param {string} placeholder */
const own = (text, placeholder) => text?.trim().slice(0, 200) || placeholder;

/** @param {string} directive */
const wrap = (directive) => `Wrap the content in a template: <template ${directive}>...</template>`;

/** @type {Advice} */
const listen = (value, name) => `Listen with @: @${name}="${own(value, 'handler')}"`;

/** @param {Value} value A loop as Vue or Angular writes it. */
function loopHeader(value) {
  const [, item = 'item', list = 'items'] = /^\W*(?:let\s+)?(\w+)\b.*?\s(?:in|of)\s+([^;]+)/s.exec(own(value, '')) ?? [];
  return `${item} of ${list}; track ${item}.id`;
}

/** How BaseNative does each thing that another framework has its own syntax for. */
export const ADVICE = /** @satisfies {Record<string, Advice>} */ ({
  if: (value) => wrap(`@if="${own(value, 'condition')}"`),
  else: () => wrap('@else'),
  // There is no such directive.
  elseIf: (value) => wrap(`@elseif="${own(value, 'condition')}"`),
  for: (value) => wrap(`@for="${loopHeader(value)}"`),
  // This keeps Alpine's `in`.
  alpineFor: (value) => wrap(`@for="${own(value, 'item of items')}; track item.id"`),
  // This takes the whole of a bad header for the list.
  header: (value) => `Write the header as @for="item of ${own(value, 'items')}; track item.id"`,
  empty: () => wrap('@empty'),
  switch: (value) => wrap(`@switch="${own(value, 'value')}"`),
  case: (value) => wrap(`@case="${own(value, 'value')}"`),
  defer: () => wrap('@defer'),
  move: (value, name) => wrap(value === null ? `${name}` : `${name}="${own(value, '')}"`),
  text: (value) => `Interpolate it: {{ ${own(value, 'value')} }}`,
  html: () => 'Interpolate the value as text, with {{ }}.',
  innerHtml: () => 'Interpolate the value as text, with {{ }}. Trusted markup can be wrapped in raw().',
  // The signal in `:value` is not called.
  model: (value) => {
    const name = own(value, 'value');
    return `Bind it and write it back: :value="${name}" @input="${name}.set($event.target.value)"`;
  },
  bind: (value, name) => `Bind the attribute with a colon: :${name}="${own(value, 'value')}"`,
  on: listen,
  reactOn: (value, name = '') => {
    const handler = own(value, 'handler');
    return listen(/^[\w$.]+$/.test(handler) ? `${handler}($event)` : handler, name.toLowerCase());
  },
  className: (value) =>
    `Write ${/[()?:]/.test(value ?? '') ? ':class' : 'class'}="${own(value, '')}". class and :class are merged.`,
  htmlFor: (value) => `Write for="${own(value, '')}"`,
  state: () => 'Use the primitives signal(), computed() and effect().',
});

/** The one remedy for every expression that the language lacks. */
export const REMEDY = 'Move the logic into a function of the context, and call that.';
