// The list of steps, with each one's verdict, and the variants.
import { useLayoutEffect } from 'preact/hooks';
import { addVariant, convertAssertions, endOfGroup, flattened, move, remove, setSteps } from './recording.js';
import { valueOf } from './saving.js';
import { asSteps, currentSteps, goTo, isAction, ownPart } from './session.js';
import { counted, focusSoon, html, same, state } from './state.js';
import { StepForm } from './step-form.js';
import { givenWords, plain, sentence, ungivenWords } from './wording.js';

/** @import { Step, Verdict } from './state.js' */

/** @param {{verdict: Verdict | undefined, whose?: string}} props */
export function Mark({ verdict, whose = '' }) {
  const [kind, sign, words] = !verdict ? ['quiet', '·', 'not played'] : verdict.passed ? ['good', '✓', 'holds'] : ['bad', '✕', 'fails'];
  return html`<span class=${`mark ${kind}`} role="img" aria-label=${words + whose} title=${words + whose}>${sign}</span>`;
}

/** What the answer would pass in place of this step, if that differs. @param {number} index */
function proposalFor(index) {
  const { proposal, played, hidden } = state;
  const [step, proposed] = [currentSteps()[index], proposal?.proposed[index]];
  const isWanted = hidden !== null || played?.verdicts?.[index]?.passed === false;
  return isWanted && proposed && same(proposal?.steps[index], step) && !same(proposed, step) ? proposed : null;
}

/** @param {number} index */
export function change(index) {
  goTo({ editing: index, at: index });
  focusSoon(currentSteps()[index]?.type === 'after_set' ? '.step-form label + label input' : '.step-form :is(input, textarea, select, button)');
}

/** @param {KeyboardEvent} event @param {number} index */
function onStepKey(event, index) {
  const way = /** @type {-1 | 1 | undefined} */ ({ ArrowUp: -1, ArrowDown: 1 }[event.key]);
  let next = index;
  if (way && event.altKey && index >= 0) next = move(index, way);
  else if (way) goTo({ at: (next = Math.max(-1, Math.min(currentSteps().length - 1, index + way))) });
  else if (['Delete', 'Backspace'].includes(event.key) && index >= 0) {
    remove(index);
    next = Math.min(index, currentSteps().length - 1);
  } else if (event.key === 'Enter' && index >= 0) return event.preventDefault(), change(index);
  else return;
  event.preventDefault();
  focusSoon(`[data-step="${next}"]`);
}

/** @param {{index: number, given: Set<string>}} props */
function StepRow({ index, given }) {
  const { played, copy } = state;
  const step = currentSteps()[index];
  const isPlayed = played?.verdicts && same(played.steps[index], step);
  /** @type {Verdict} */
  const verdict = isPlayed ? played.verdicts[index] : null;
  const endsHere = isPlayed && played.failure && played.verdicts.indexOf(null) === index;
  const [proposed, ungiven, words] = [proposalFor(index), ungivenWords(step, given), plain(sentence(step))];
  /** @param {string} label @param {string} sign @param {() => unknown} act */
  const tool = (label, sign, act) => html`<button tabindex="-1" title=${label} aria-label=${`${label}: ${words}`} onClick=${act}>${sign}</button>`;
  return html`<div class=${`step ${isAction(step) ? 'action' : 'check'}`}>
    <div class="line">
      <button class="name" data-step=${index} tabindex=${index === state.at ? 0 : -1} onClick=${() => goTo({ at: index })} onDblClick=${() => change(index)}
        onKeyDown=${(/** @type {KeyboardEvent} */ event) => onStepKey(event, index)}>
        <${Mark} verdict=${endsHere ? { passed: false } : verdict} />
        ${copy && played?.copy && html`<${Mark} verdict=${isPlayed ? played.copy.verdicts[index] : null} whose=" in the other answer" />`}
        <span class="sentence">${sentence(step)}</span>
      </button>
      <span class="step-tools">
        ${tool('Change', '✎', () => change(index))}${tool('Move up', '↑', () => move(index, -1))}${tool('Move down', '↓', () => move(index, 1))}${tool('Delete', '✕', () => remove(index))}
      </span>
    </div>
    ${endsHere && html`<p class="why bad">${played.failure}</p>`}
    ${verdict && !verdict.passed && !proposed && html`<p class="why bad">${verdict.problem ?? `Found ${verdict.found}`}</p>`}
    ${proposed && html`<p class="why proposed"><span class="sentence">Now: ${sentence(proposed)}</span>
      <button onClick=${() => setSteps(currentSteps().with(index, proposed))} aria-label=${`Confirm: ${plain(sentence(proposed))}`}>Confirm</button></p>`}
    ${!proposed && ungiven.length > 0 && html`<p class="why warm">The prompt and the data never say: ${ungiven.slice(0, 6).join(', ')}</p>`}
    ${state.editing === index && html`<${StepForm} index=${index} />`}
  </div>`;
}

/** @param {number | null} hidden */
export const variantName = (hidden) => (hidden === null ? 'Steps' : `Hidden ${hidden + 1}`);

function Variants() {
  const count = asSteps(valueOf('hidden')).length;
  const failing = new Set(state.score?.assertions?.filter((/** @type {any} */ one) => !one.passed).map((/** @type {any} */ one) => one.hidden));
  return html`<div class="tabs" role="group" aria-label="Variants">
    ${[null, ...Array(count).keys()].map((hidden) => html`<button aria-pressed=${hidden === state.hidden} onClick=${() => goTo({ hidden })}>
      ${variantName(hidden)}${failing.has(hidden) && html` <${Mark} verdict=${{ passed: false }} />`}</button>`)}
    <button class="link" disabled=${!asSteps(valueOf('steps')).length && !asSteps(valueOf('assertions')).length} onClick=${addVariant}
      title="Play the same steps with other data, which the model never sees">+ Hidden variant</button>
  </div>`;
}

/** A case's nested `assertions`, which are scored but not played. */
function Assertions() {
  const assertions = asSteps(valueOf(ownPart('assertions')));
  if (!assertions.length) return null;
  const results = (state.score?.assertions ?? []).filter((/** @type {any} */ one) => one.hidden === state.hidden && one.step == null);
  return html`<section class="group nested" aria-label="Assertions">
    <header><h2>Assertions</h2>${!currentSteps().length && html`<button class="link" onClick=${convertAssertions}>Turn into steps</button>`}</header>
    ${assertions.map((assertion, index) => html`
      ${flattened([assertion]).map((step, depth) => html`<div class=${`step ${isAction(step) ? 'action' : 'check'}`}><div class="name">
        ${depth ? html`<span class="mark" />` : html`<${Mark} verdict=${results[index]} />`}<span class="sentence">${sentence(step)}</span></div></div>`)}
      ${results[index]?.passed === false && html`<p class="why bad">Found ${results[index].found}</p>`}`)}
  </section>`;
}

export function Steps() {
  const steps = currentSteps();
  const given = givenWords();
  const starts = [-1, ...[...steps.keys()].filter((index) => isAction(steps[index]))];
  const proposals = steps.map((_, index) => proposalFor(index));
  const count = proposals.filter(Boolean).length;
  const own = asSteps(valueOf('steps'));
  const lags = state.hidden !== null && own.length > 0 && !same(own.map((step) => step?.type), steps.map((step) => step?.type));
  useLayoutEffect(() => document.querySelector('.group.current')?.scrollIntoView({ block: 'nearest' }), [state.at, steps.length]);
  return html`<section class="steps" aria-label="Steps">
    <${Variants} />
    ${count > 1 && html`<p class="banner"><span>${counted(count, 'step')} would read otherwise with this data.</span>
      <button class="primary" onClick=${() => setSteps(steps.map((step, index) => proposals[index] ?? step))}>Confirm all</button></p>`}
    ${state.copy && html`<small>The first mark is for your answer, and the second for the other.</small>`}
    <div class="scroller">
      <${Assertions} />
      <ol>${starts.map((start) => html`<li class=${`group ${start === state.at ? 'current' : ''}`} aria-current=${start === state.at ? 'step' : undefined}>
        ${start < 0 && html`<div class="step action"><button class="name" data-step="-1" tabindex=${state.at < 0 ? 0 : -1} onClick=${() => goTo({ at: -1 })}
          onKeyDown=${(/** @type {KeyboardEvent} */ event) => onStepKey(event, -1)}><span class="mark quiet" aria-hidden="true">●</span>When it loads</button></div>`}
        ${[...steps.keys()].slice(Math.max(start, 0), endOfGroup(steps, start)).map((index) => html`<${StepRow} index=${index} given=${given} />`)}
      </li>`)}</ol>
      ${lags && html`<p class="note">The case's own steps differ. <button class="link" onClick=${() => setSteps(own)}>Replace these with them</button></p>`}
      ${!steps.length && html`<p class="note">Use the picture, and each click becomes a step. Then tick what must hold.</p>`}
    </div>
  </section>`;
}
