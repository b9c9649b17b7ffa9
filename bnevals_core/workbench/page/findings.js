// What `corpus check` finds in the open case.
import { useState } from 'preact/hooks';
import { edit, valueOf } from './saving.js';
import { goTo, openCopy } from './session.js';
import { counted, focusSoon, html, state } from './state.js';
import { variantName } from './steps.js';
import { Problems } from './writing.js';

/** @typedef {{kind: string, name: string | null, message: string, copy: string}} Finding */

/** @param {string} name @param {string | null} reason */
function waive(name, reason) {
  const waivers = Object.entries({ ...valueOf('waive'), [name]: reason }).filter(([, why]) => why !== null);
  edit('waive', waivers.length ? Object.fromEntries(waivers) : null);
}

/** @param {string} text */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {{finding: Finding}} props */
function FindingRow({ finding: { kind, name, message, copy } }) {
  const [isWaiving, setWaiving] = useState(false);
  const isOpen = state.copy?.finding === message;
  const hasCopy = kind !== 'fixture' && (copy || kind === 'empty');
  // The list of steps says why, in plainer words.
  const failed = kind === 'fixture' && state.score?.assertions?.find((/** @type {any} */ one) => !one.passed);
  const words = failed ? `Your answer fails where ✕ stands under ${variantName(failed.hidden)}. Confirm the new values if they are right, or mend your answer.` : message;
  const title = kind === 'strict' ? 'A right copy that fails' : 'A wrong copy that passes';
  const open = () => (isOpen ? goTo({ copy: null }) : openCopy({ title, text: copy, finding: message }));
  /** @param {any} event */
  function onSubmit(event) {
    event.preventDefault();
    waive(String(name), event.target.elements[0].value);
    setWaiving(false);
  }
  return html`<li class=${isOpen ? 'current' : ''}>
    <p>${capitalised(words).split('`').map((piece, index) => (index % 2 ? html`<code>${piece}</code>` : piece))}</p>
    <p class="tools">
      ${hasCopy && html`<button class="link" aria-pressed=${isOpen} onClick=${open}>${isOpen ? 'Close the copy' : 'Open the copy'}</button>`}
      ${name && html`<button class="link" onClick=${() => (setWaiving(!isWaiving), focusSoon('.findings input'))}>Waive…</button>`}
    </p>
    ${isWaiving && html`<form class="tools" onSubmit=${onSubmit}><input required aria-label="Why it does not apply" placeholder="Why it does not apply" /><button>Waive</button></form>`}
  </li>`;
}

/** @param {any} check */
function summary(check) {
  if (check.state === 'draft') return 'They come once the case has a prompt and a check.';
  if (check.state === 'unanswered') return 'They come once you have written an answer.';
  return check.state === 'ready' ? `No findings. ${check.copies} broken ${check.copies === 1 ? 'copy' : 'copies'} tried.` : '';
}

export function Findings() {
  const { check, doc, copy } = state;
  const isCurrent = check?.version === doc?.version;
  /** @type {Finding[]} */
  const findings = check?.findings ?? [];
  const isSettled = isCurrent && copy?.finding && check.state !== 'fails' && check.findings && !findings.some((one) => one.copy === copy.text);
  return html`<section class="findings" aria-label="Findings" aria-busy=${!isCurrent}>
    <header><h2>Findings</h2><small role="status">${!isCurrent ? 'checking…' : findings.length ? counted(findings.length, 'finding') : ''}</small></header>
    <div class="scroller">
      ${isSettled && html`<p class="banner good"><span>The copy that is open is no longer a finding.</span><button onClick=${() => goTo({ copy: null })}>Close it</button></p>`}
      ${check && summary(check) && html`<p class=${check.state === 'ready' ? 'good' : 'note'}>${summary(check)}</p>`}
      <${Problems} problems=${[check?.error, ...(check?.problems ?? [])]} />
      <ul class="finding-list">${findings.map((finding) => html`<${FindingRow} key=${finding.message} finding=${finding} />`)}</ul>
      ${Object.entries(valueOf('waive') ?? {}).map(([name, reason]) => html`<p class="note">Waived: ${name} (${String(reason)}) <button class="link" onClick=${() => waive(name, null)}>Take back</button></p>`)}
    </div>
  </section>`;
}
