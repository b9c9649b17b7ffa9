// The middle of the page: the live answer, and what could be asserted about it.
import { useState } from 'preact/hooks';
import { keyName, Picture } from './picture.js';
import { placeOfCheck, record, toggleCheck } from './recording.js';
import { valueOf } from './saving.js';
import { currentSteps, goTo, viewKey } from './session.js';
import { counted, focusSoon, html, same, spelling, state, update } from './state.js';
import { change } from './steps.js';
import { givenWords, sentence, target, ungivenWords } from './wording.js';
import { Difference } from './writing.js';

/** @import { Fact, Step } from './state.js' */

const FIRST_FACTS = 12;
/** @type {Record<string, string>} */
const TOPICS = {
  selector_text: 'text', selector_texts: 'texts', selector_count: 'count', selector_value: 'value', selector_focused: 'focus', selector_visible: 'seen',
  selector_attribute: 'attribute', selector_style: 'style', handler_called: 'call', signal_equals: 'signal', accessible: 'a11y',
};

function Tools() {
  const [awaitsKey, setAwaitsKey] = useState(false);
  const [ms, setMs] = useState('300');
  const [top = 0, most = 0] = state.played?.view?.scroll ?? [];
  /** @param {KeyboardEvent} event */
  function takeKey(event) {
    if (!awaitsKey || ['Shift', 'Control', 'Alt', 'Meta'].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    setAwaitsKey(false);
    record({ type: 'after_press', key: keyName(event) });
  }
  /** @type {Fact[]} */
  const signals = state.played.view.facts.filter((/** @type {Fact} */ { step }) => step.type === 'signal_equals');
  /** The step starts with the signal's present value, to be changed. @param {any} event */
  function setSignal({ target: select }) {
    const { step } = signals[select.selectedIndex - 1];
    select.selectedIndex = 0;
    change(record({ ...step, type: 'after_set' }));
  }
  /** @param {Event} event */
  function wait(event) {
    event.preventDefault();
    record({ type: 'after_wait', ms: Number(ms) });
  }
  return html`<div class="tools">
    <button aria-pressed=${state.isPointing} onClick=${() => update({ isPointing: !state.isPointing })} title="Point at something to assert it (A)">Assert…</button>
    <button aria-pressed=${awaitsKey} onClick=${(/** @type {any} */ event) => (event.target.focus(), setAwaitsKey(true))} onKeyDown=${takeKey}
      onKeyUp=${(/** @type {KeyboardEvent} */ event) => event.key === ' ' && same(currentSteps()[state.at], { type: 'after_press', key: 'Space' }) && event.preventDefault()}
      onBlur=${() => setAwaitsKey(false)}>${awaitsKey ? 'Press it now' : 'Key…'}</button>
    <form class="joined" onSubmit=${wait}>
      <button title="This comes on top of the 100 ms that pass after every other action">Wait</button>
      <label><input type="number" min="1" required value=${ms} aria-label="Milliseconds to wait" onInput=${(/** @type {any} */ event) => setMs(event.target.value)} /> ms</label>
    </form>
    ${valueOf('kind') === 'app' && html`<button onClick=${() => record({ type: 'after_reload' })}>Reload</button>`}
    ${signals.length > 0 && html`<select aria-label="Set a signal" onChange=${setSignal}><option>Set…</option>${signals.map(({ step }) => html`<option>${step.signal}</option>`)}</select>`}
    ${most > 0 && html`<span class="joined">
      <button disabled=${top <= 0} aria-label="Scroll up" onClick=${() => goTo({ scroll: top - 600 })}>↑</button>
      <button disabled=${top >= most} aria-label="Scroll down" onClick=${() => goTo({ scroll: top + 600 })}>↓</button>
    </span>`}
  </div>`;
}

/** @param {{facts: Fact[], isCut?: boolean}} props */
function FactList({ facts, isCut }) {
  const [showsAll, setShowsAll] = useState(false);
  const given = givenWords();
  const isUnfair = (/** @type {Fact} */ { step, brittle }) => Number(brittle || ungivenWords(step, given).length > 0);
  const ordered = facts.toSorted((left, right) => isUnfair(left) - isUnfair(right));
  const shown = isCut && !showsAll && facts.length > FIRST_FACTS + 2 ? ordered.slice(0, FIRST_FACTS) : ordered;
  return html`<ul>
    ${shown.map(({ step, about, brittle }) => {
      const [enter, leave] = [() => update({ outlined: about }), () => update({ outlined: [] })];
      const ungiven = ungivenWords(step, given);
      return html`<li key=${spelling(step)}><label onPointerEnter=${enter} onPointerLeave=${leave}>
        <input type="checkbox" checked=${placeOfCheck(step) >= 0} onChange=${() => toggleCheck(step)} onFocus=${enter} onBlur=${leave} />
        <span class="sentence">${sentence(step)}</span>
        ${ungiven.length > 0 && html`<span class="tag warm" aria-hidden="true" title=${`The prompt and the data never say: ${ungiven.join(', ')}`}>not in prompt</span>`}
        ${brittle && !ungiven.length && html`<span class="tag warm" aria-hidden="true" title="A right answer may arrange these texts otherwise, unless the prompt says how">dictates layout</span>`}
        <span class="tag" aria-hidden="true">${TOPICS[step.type]}</span>
      </label></li>`;
    })}
    ${shown.length < facts.length && html`<li><button class="link" onClick=${() => setShowsAll(true)}>Show ${facts.length - shown.length} more</button></li>`}
  </ul>`;
}

/** @param {{facts: Fact[], index: number}} props */
function Picked({ facts, index }) {
  const spot = state.played.view.spots[index];
  const [selector, holder] = [spot?.locators[0], state.played.view.spots[spot?.holder]];
  /** @type {[string, Step][]} */
  const actions = [['Click it', { type: 'after_click', selector }]];
  if (spot?.use) actions.push(['Focus it', { type: 'after_focus', selector }], ['Leave it', { type: 'after_blur', selector }]);
  const own = facts.filter(({ about }) => about.includes(index));
  const seen = { step: { type: 'selector_visible', selector }, about: [index] };
  return html`<header>
      <h2 tabindex="-1">About ${target(selector)}</h2>
      <button class="link" onClick=${() => (update({ picked: null }), focusSoon('.picture.own'))}>Back to the changes</button>
    </header>
    <${FactList} facts=${own.some(({ step }) => step.type === 'selector_visible') ? own : [...own, seen]} />
    <p class="tools">${actions.map(([label, step]) => html`<button onClick=${() => record(step)}>${label}</button>`)}
      ${holder && html`<button onClick=${() => update({ picked: spot.holder })}>About ${target(holder.locators[0])}</button>`}</p>`;
}

function Facts() {
  const { played, picked, copy, at } = state;
  const isCurrent = played.key === viewKey() && !played.isStale;
  /** @type {Fact[]} */
  const facts = played.view.facts.filter((/** @type {Fact} */ { step }) => step.type in state.info.types);
  const differing = facts.filter((fact) => fact.differs);
  const changed = facts.filter((fact) => fact.changed && !fact.differs);
  // Every style and attribute of every element would bury the rest. Pointing lists those.
  const isDetail = (/** @type {Step} */ { type, name }) => type === 'selector_style' || (type === 'selector_attribute' && !/^aria-|^(?:disabled|href|src)$/.test(name));
  const rest = facts.filter((fact) => !fact.changed && !fact.differs && !isDetail(fact.step));
  if ('accessible' in state.info.types) rest.push({ step: { type: 'accessible' }, about: [] });
  /** @param {string} title @param {Fact[]} some @param {string} none */
  const list = (title, some, none) => html`<header><h2 tabindex="-1">${title}</h2><small>tick what must hold</small></header>
    ${some.length ? html`<${FactList} facts=${some} isCut />` : html`<p class="note">${none}</p>`}`;
  return html`<section class="facts" inert=${!isCurrent} aria-busy=${!isCurrent} key=${played.at}>
    ${picked !== null ? html`<${Picked} facts=${facts} index=${picked} />` : html`
      ${copy && list('Where yours differs', differing, 'Here the two are alike. Use the picture, or add a hidden variant, until they differ.')}
      ${list(at < 0 ? 'What it shows at first' : 'What changed', changed, copy ? 'Nothing else.' : 'Nothing.')}
      <details><summary>${at < 0 ? 'More' : 'What stayed the same'} (${rest.length})</summary><${FactList} facts=${rest} isCut /></details>
      ${played.view.left > 0 && html`<p class="note">${counted(played.view.left, 'more element')} can be reached by scrolling.</p>`}`}
  </section>`;
}

/** Why there is no picture. @param {any} played */
function whyNoView(played) {
  if (!played) return 'Starting the browser…';
  if (played.error) return played.status === 422 ? 'It will play again once the data is sound.' : played.error;
  return played.failure ? `It failed: ${played.failure}` : 'An earlier action cannot be done, so the page never gets this far.';
}

function Other() {
  const { copy, played } = state;
  const other = played?.copy;
  return html`<section class="other" aria-label="The other answer">
    <header><h2>${copy?.title}</h2><button class="link" onClick=${() => goTo({ copy: null })}>Close</button></header>
    ${!copy?.arm && html`<${Difference} old=${valueOf('answer')} now=${copy?.text} />`}
    ${other?.view ? html`<${Picture} view=${other.view} />` : other && html`<p class="note">${whyNoView(other)}</p>`}
  </section>`;
}

export function Stage() {
  const { played, at, copy } = state;
  const steps = currentSteps();
  const isEmpty = !String(valueOf('answer')).trim();
  const hasView = played?.view && !isEmpty;
  return html`<section class=${`stage column ${copy ? 'compared' : ''}`} aria-label="Live answer">
    <header><h2 class="sentence">${at < 0 || !steps[at] ? 'When it loads' : html`<span class="quiet">After: </span>${sentence(steps[at])}`}</h2></header>
    ${hasView ? html`<${Picture} key=${`${state.name} ${state.hidden}`} view=${played.view} isOwn isStale=${played.isStale} />`
      : html`<div class="picture blank"><p>${isEmpty ? 'Write your answer, and it comes alive here.' : whyNoView(played)}</p></div>`}
    ${hasView && played.isStale && html`<p class="problems" role="status">${whyNoView(played)}</p>`}
    ${hasView && !played.isStale && html`<${Tools} />`}
    ${copy && html`<${Other} />`}
    ${hasView && !played.isStale && html`<${Facts} />`}
  </section>`;
}
