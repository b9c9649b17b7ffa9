// Asking a model by hand: copy an arm's prompt into any chat, and paste its reply here.
import { useEffect, useState } from 'preact/hooks';
import { valueOf } from './saving.js';
import { asSteps, goTo } from './session.js';
import { call, html, state, tell, update } from './state.js';
import { Mark } from './steps.js';
import { sentence } from './wording.js';
import { Problems } from './writing.js';

/** The choices outlast the case, since one goes through the corpus with the same model. */
const chosen = { arm: 'plain', records: false, recording: '' };
/** What is pasted and not yet sent, by case. @type {Record<string, string>} */
const pasted = {};
/** The prompt that was last copied, by case and arm. A recorded reply answers that one. @type {Record<string, string>} */
const copied = {};

/** @param {Partial<typeof chosen>} changes */
const choose = (changes) => (Object.assign(chosen, changes), update());

/** @param {{result: any}} props */
function Result({ result: { score, sample, recording, arm, error } }) {
  /** @param {any} one */
  const wordsOf = ({ hidden, step, expected }) => (step == null ? expected : sentence(asSteps(valueOf(hidden === null ? 'steps' : `hidden.${hidden}.steps`))[step]));
  useEffect(() => document.querySelector('.result')?.scrollIntoView({ block: 'nearest' }), []);
  return html`<section class="result" aria-label="The reply's score">
    ${typeof sample === 'number' && html`<p class="note">Recorded as sample ${sample + 1} of this case in the arm ${arm}. Once every case has a reply, run <code>bn-evals run --models replay:${recording} --arms ${arm}</code></p>`}
    <${Problems} problems=${[error]} />
    ${score && html`
      <p class=${`banner ${score.passed ? 'good' : 'bad'}`} role="status"><strong>${score.passed ? 'It passes.' : `It fails at ${score.failed_at}.`}</strong>
        ${score.template !== null && html`<button onClick=${() => goTo({ copy: { title: 'The reply', text: score.template, arm } })}>Show it beside mine</button>`}</p>
      ${!score.assertions.some((/** @type {any} */ one) => !one.passed) && html`<${Problems} problems=${[score.reason]} />`}
      ${score.assertions.map((/** @type {any} */ one, /** @type {number} */ index) => html`
        ${one.hidden !== null && one.hidden !== score.assertions[index - 1]?.hidden && html`<h3>Hidden ${one.hidden + 1}</h3>`}
        <div class="step"><div class="name"><${Mark} verdict=${one} /><span class="sentence">${wordsOf(one)}</span></div>
          ${!one.passed && html`<p class="why bad">Found ${one.found}</p>`}</div>`)}`}
  </section>`;
}

export function Chat() {
  const name = String(state.name);
  const [offer, setOffer] = useState(/** @type {any} */ (null));
  const [result, setResult] = useState(/** @type {any} */ (null));
  const [isBusy, setBusy] = useState(false);
  useEffect(() => {
    let isWanted = true;
    call('prompts', { name }).then((reply) => isWanted && setOffer(reply));
    return () => void (isWanted = false);
  }, [state.doc?.version]);
  if (!offer?.arms) return offer ? html`<${Problems} problems=${[offer.error]} />` : html`<p class="note">Asking the engine for its tools…</p>`;

  const arm = offer.arms.find((/** @type {any} */ one) => one.name === chosen.arm) ?? offer.arms[0];
  const records = chosen.records && !arm.tools.length;
  const question = `${name}\n${arm.name}`;

  /** @param {Event} [event] */
  async function send(event) {
    event?.preventDefault();
    const recording = records ? chosen.recording.trim() : undefined;
    const prompt = (records && copied[question]) || arm.prompt;
    setBusy(true);
    setResult(null);
    const reply = await call('reply', { name, arm: arm.name, prompt, text: pasted[name] ?? '', recording });
    if (typeof reply.sample === 'number') pasted[name] = '';
    setResult({ ...reply, recording, arm: arm.name });
    setBusy(false);
  }

  /** @param {any} event */
  function onInput({ target, inputType }) {
    pasted[name] = target.value;
    // A recording cannot be taken back, so a slip of the clipboard must not make one.
    if (inputType === 'insertFromPaste' && !records) send();
  }

  function copy() {
    copied[question] = arm.prompt;
    pasted[name] = '';
    setResult(null);
    call('copied', { name });
    navigator.clipboard.writeText(arm.prompt).then(() => tell('Copied. Paste it into a new chat.'), () => tell('The browser did not allow that. Select the prompt and copy it.'));
  }

  return html`<section class="part asked">
      <header>
        <label class="inline"><h2>Prompt in the arm</h2> <select value=${arm.name} onChange=${(/** @type {any} */ event) => choose({ arm: event.target.value })}>
          ${offer.arms.map((/** @type {any} */ one) => html`<option value=${one.name}>${one.name}</option>`)}</select></label>
        <button class="primary" onClick=${copy}>Copy</button>
      </header>
      <pre class="exact" tabindex="0" role="group" aria-label="The exact prompt">${arm.prompt}</pre>
      <${Problems} problems=${offer.problems} />
    </section>
    <form class="part" onSubmit=${send}>
      <header><h2>The reply</h2></header>
      <div class="choices" role="radiogroup" aria-label="What to do with the reply">
        <label><input type="radio" name="use" checked=${!records} onChange=${() => choose({ records: false })} /> Only score it</label>
        <label><input type="radio" name="use" checked=${records} disabled=${arm.tools.length > 0} onChange=${() => choose({ records: true })} /> Record it</label>
        ${records && html`<input required list="recordings" aria-label="The recording's name" placeholder="The model's name" value=${chosen.recording}
          onInput=${(/** @type {any} */ event) => choose({ recording: event.target.value })} />`}
        <datalist id="recordings">${offer.recordings.map((/** @type {string} */ one) => html`<option value=${one} />`)}</datalist>
      </div>
      <p class="note">${arm.tools.length ? "A chat cannot call this arm's tools, so its replies cannot be recorded." : 'Choose before you paste. A recorded reply cannot be replaced, and a scored one cannot be recorded.'}</p>
      <textarea class="reply" required aria-label="The reply" placeholder="Paste the whole reply" value=${pasted[name] ?? ''} onInput=${onInput} onFocus=${(/** @type {any} */ event) => event.target.select()} />
      <p class="tools"><button disabled=${isBusy}>${isBusy ? 'Scoring…' : records ? 'Record and score' : 'Score'}</button></p>
    </form>
    ${result && html`<${Result} result=${result} />`}`;
}
