// Steps in plain words.
import { valueOf } from './saving.js';
import { currentSteps, ownPart } from './session.js';
import { counted, html } from './state.js';

/** @import { Step } from './state.js' */

/** @type {Record<string, string>} */
const NOUNS = { listitem: 'list item', columnheader: 'column header', tabpanel: 'tab panel', menuitem: 'menu item', img: 'image', textbox: 'field', combobox: 'select' };

const MOST_LISTED = 12;
/** Every right answer uses these for what they do, so a prompt need not name them. */
const PLAIN_ATTRIBUTES = ['disabled', 'href', 'src'];

/** @param {unknown} value @returns {any} */
function quoted(value) {
  if (Array.isArray(value) && value.length) {
    return [value.slice(0, MOST_LISTED).map((one, index) => [index ? ', ' : '', quoted(one)]), value.length > MOST_LISTED && ` and ${value.length - MOST_LISTED} more`];
  }
  return typeof value === 'string' ? html`<b>${`“${value}”`}</b>` : html`<code>${JSON.stringify(value)}</code>`;
}

/** @param {any} selector @returns {any} */
export function target(selector, isMany = false) {
  if (!selector || typeof selector !== 'object') return html`<code>${String(selector)}</code>`;
  const { role, name, label, text, within, nth } = selector;
  const noun = role ? `${NOUNS[role] ?? role}${isMany ? 's' : ''}` : label ? 'field' : 'text';
  const words = name ?? label ?? text;
  return [
    noun,
    words !== undefined && [role && !name ? ' with ' : ' ', quoted(words)],
    nth !== undefined && ` no. ${nth + 1}`,
    within && [' in ', target(within)],
  ];
}

/** @type {Record<string, (step: any) => any>} */
const SENTENCES = {
  after_click: ({ selector }) => ['Click ', target(selector)],
  after_type: ({ selector, value }) => ['Type ', quoted(value), ' in ', target(selector)],
  after_input: ({ selector, value }) => (value === '' ? ['Clear ', target(selector)] : ['Set ', target(selector), ' to ', quoted(value)]),
  after_press: ({ selector, key }) => ['Press ', html`<kbd>${String(key)}</kbd>`, selector && [' in ', target(selector)]],
  after_check: ({ selector, value }) => [value ? 'Tick ' : 'Untick ', target(selector)],
  after_select: ({ selector, value }) => ['Choose ', quoted(value), ' in ', target(selector)],
  after_focus: ({ selector }) => ['Focus ', target(selector)],
  after_blur: ({ selector }) => ['Leave ', target(selector)],
  after_submit: ({ selector }) => ['Submit ', target(selector)],
  after_set: ({ signal, value }) => ['Set signal ', html`<code>${String(signal)}</code>`, ' to ', quoted(value)],
  after_wait: ({ ms }) => `Wait ${ms} ms`,
  after_reload: () => 'Reload the page',
  selector_text: ({ selector, value }) => [target(selector), ' reads ', quoted(value)],
  selector_texts: ({ selector, values }) => (values?.length ? [target(selector, true), ' read ', quoted(values)] : ['no ', target(selector), ' is shown']),
  selector_count({ selector, count, min, max }) {
    const bounds = [min !== undefined && `at least ${min}`, max !== undefined && `at most ${max}`].filter(Boolean).join(' and ');
    return count === 0 ? ['there is no ', target(selector)] : [`there ${count === 1 ? 'is' : 'are'} ${count ?? bounds} `, target(selector, count !== 1)];
  },
  selector_visible: ({ selector, value }) => [target(selector), value === false ? ' is not shown' : ' is shown'],
  selector_value: ({ selector, value }) => [target(selector), typeof value === 'boolean' ? ` is ${value ? '' : 'not '}ticked` : value === '' ? ' is empty' : [' holds ', quoted(value)]],
  selector_focused: ({ selector }) => [target(selector), ' has the focus'],
  selector_attribute({ selector, name, value }) {
    if (name === 'disabled') return [target(selector), value === null ? ' is enabled' : ' is disabled'];
    return [target(selector), value === null ? ' lacks ' : ' has ', html`<code>${String(name)}</code>`, value !== null && value !== true && [' ', quoted(value)]];
  },
  selector_style: ({ selector, name, value }) => [target(selector), ' has ', html`<code>${`${name}: ${value}`}</code>`],
  signal_equals: ({ signal, value }) => ['signal ', html`<code>${String(signal)}</code>`, ' is ', typeof value === 'string' ? quoted(value) : html`<code>${JSON.stringify(value)}</code>`],
  handler_called: ({ name, count, args }) => [
    html`<code>${String(name)}${Array.isArray(args) && `(${args.map((one) => JSON.stringify(one)).join(', ')})`}</code>`,
    count === 0 ? ' has not been called' : ` has been called${count == null ? '' : count === 1 ? ' once' : ` ${counted(count, 'time')}`}`,
  ],
  accessible: ({ rules }) => (rules ? ['axe-core finds no violation of ', quoted(rules)] : 'axe-core finds no violation of WCAG A or AA'),
  not: ({ assertion }) => ['not: ', sentence(assertion)],
  any_of: ({ assertions }) => [assertions].flat().map((one, index) => [index ? ', or ' : '', sentence(one)]),
};

/** A step of any shape, since the file may hold anything. @param {Step} step @returns {any} */
export function sentence(step) {
  const { type, then, ...fields } = step ?? {};
  const own = Object.hasOwn(SENTENCES, type) ? SENTENCES[type](step) : html`<code>${`${type} ${JSON.stringify(fields)}`}</code>`;
  return [own, then && [then].flat().map((one) => [', then ', sentence(one)])];
}

/** The same as plain text, for a label. @param {any} drawn @returns {string} */
export const plain = (drawn) => (Array.isArray(drawn) ? drawn.map(plain).join('') : drawn?.props ? plain(drawn.props.children) : drawn ? String(drawn) : '');

/** @param {unknown} value @returns {string[]} */
const wordsIn = (value) => (typeof value === 'string' ? (value.match(/\p{L}+/gu) ?? []) : value && typeof value === 'object' ? Object.values(value).flatMap(wordsIn) : []);

/** The words that an answer could know: from the prompt, the data and what is typed. */
export function givenWords() {
  const typed = currentSteps().filter((step) => ['after_type', 'after_input'].includes(step?.type)).map(({ value }) => value);
  return new Set(wordsIn([...['prompt', 'starter', 'data', ownPart('data')].map(valueOf), typed]).map((word) => word.toLowerCase()));
}

/** The words that a step demands, though nothing gives them. It would fail right answers. @param {Step} step @param {Set<string>} given */
export function ungivenWords(step, given) {
  /** @param {any} selector @returns {unknown[]} */
  const demanded = (selector) =>
    typeof selector === 'string' ? [selector.replace(/:[\w-]+/g, '')] : selector ? [selector.name, selector.label, selector.text, ...demanded(selector.within)] : [];
  const attribute = step?.type === 'selector_attribute' && [!PLAIN_ATTRIBUTES.includes(step.name) && step.name, !['true', 'false'].includes(step.value) && step.value];
  const texts = ['selector_text', 'selector_texts', 'selector_value'].includes(step?.type) && [step.value, step.values];
  const words = wordsIn([demanded(step?.selector), texts, attribute]);
  return [...new Set(words.filter((word) => !given.has(word.toLowerCase())))];
}
