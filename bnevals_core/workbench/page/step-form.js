// Changes one step: a control for each of its fields, and the other ways to find its element.
import { useState } from 'preact/hooks';
import { setSteps } from './recording.js';
import { alternatives, currentSteps } from './session.js';
import { focusSoon, html, same, spelling, update } from './state.js';
import { plain, target } from './wording.js';

/** @import { Step } from './state.js' */

/** Fields that hold any JSON, and not text. */
const DATA_FIELDS = ['signal_equals.value', 'after_set.value', 'handler_called.args'];

/** @param {{name: string, value: any, isData?: boolean, onChange: (value: unknown) => void}} props */
function Field({ name, value, isData, onChange }) {
  const [first] = useState(value);
  /** @param {(text: string) => unknown} read */
  const reading = (read) => (/** @type {any} */ { target: field }) => {
    try {
      onChange(read(field.value));
      field.setCustomValidity('');
    } catch {
      field.setCustomValidity('Write it as JSON, with text in double quotes.');
    }
  };
  let control = html`<input defaultValue=${JSON.stringify(first)} onInput=${reading(JSON.parse)} />`;
  if (isData) return html`<label>${name} ${control}</label>`;
  if (typeof first === 'string') control = html`<input defaultValue=${first} onInput=${reading(String)} />`;
  else if (typeof first === 'number') control = html`<input type="number" step="any" required defaultValue=${first} onInput=${reading(Number)} />`;
  else if (typeof first === 'boolean') control = html`<input type="checkbox" checked=${value} onChange=${() => onChange(!value)} />`;
  else if (Array.isArray(first) && first.every((one) => typeof one === 'string')) {
    control = html`<textarea rows=${first.length + 1} defaultValue=${first.join('\n')} onInput=${reading((text) => (text ? text.trimEnd().split('\n') : []))} />`;
  }
  return html`<label>${name} ${control}</label>`;
}

/** @param {{selector: any, prefix?: string, onChange: (selector: unknown) => void}} props @returns {any} */
function SelectorFields({ selector, prefix = '', onChange }) {
  if (!selector || typeof selector !== 'object') return html`<${Field} name=${`${prefix}CSS`} value=${selector} onChange=${onChange} />`;
  return Object.entries(selector).map(([name, value]) => {
    const change = (/** @type {unknown} */ now) => onChange({ ...selector, [name]: now });
    return name === 'within' ? html`<${SelectorFields} selector=${value} prefix=${`${prefix}in: `} onChange=${change} />` : html`<${Field} name=${prefix + name} value=${value} onChange=${change} />`;
  });
}

/** A locator without the fields that were emptied. @param {any} selector @returns {any} */
function tidied(selector) {
  if (!selector || typeof selector !== 'object') return selector;
  const fields = Object.entries(selector).map(([name, value]) => [name, tidied(value)]).filter(([, value]) => value !== '');
  return fields.length ? Object.fromEntries(fields) : '';
}

/** @param {{index: number}} props */
export function StepForm({ index }) {
  const [first] = useState(currentSteps()[index]);
  const [step, setStep] = useState(/** @type {Step} */ (first?.type === 'selector_visible' ? { ...first, value: first.value ?? true } : first));
  const [choice, setChoice] = useState(0);
  const ways = [...new Map([first?.selector, ...(alternatives.get(spelling(first?.selector)) ?? [])].map((one) => [spelling(one), one])).values()];
  const close = () => (update({ editing: null }), focusSoon(`[data-step="${index}"]`));
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    const now = step.selector === undefined ? step : { ...step, selector: tidied(step.selector) };
    if (same(currentSteps()[index], first)) setSteps(currentSteps().with(index, now));
    close();
  }
  /** @param {any} event */
  function choose({ target: select }) {
    setChoice(select.selectedIndex);
    setStep({ ...step, selector: ways[select.selectedIndex] });
  }
  return html`<form class="step-form fields" onSubmit=${onSubmit} onKeyDown=${(/** @type {KeyboardEvent} */ event) => (event.stopPropagation(), event.key === 'Escape' && close())}>
    ${Object.entries(step ?? {}).filter(([name]) => name !== 'type' && name !== 'selector').map(([name, value]) => html`
      <${Field} name=${step.type === 'selector_visible' && name === 'value' ? 'is shown' : name} value=${value} isData=${DATA_FIELDS.includes(`${step.type}.${name}`)} onChange=${(/** @type {unknown} */ now) => setStep({ ...step, [name]: now })} />`)}
    ${ways.length > 1 && html`<label>found as <select onChange=${choose}>${ways.map((way) => html`<option>${plain(target(way))} (by ${way.role ? 'role' : way.label ? 'label' : way.text ? 'text' : 'CSS'})</option>`)}</select></label>`}
    ${step?.selector !== undefined && html`<${SelectorFields} key=${choice} selector=${step.selector} onChange=${(/** @type {unknown} */ selector) => setStep({ ...step, selector })} />`}
    <p class="tools"><button class="primary">Change</button><button type="button" onClick=${close}>Cancel</button></p>
  </form>`;
}
