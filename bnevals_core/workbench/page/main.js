// The page's frame, its address and its keys.
import { render } from 'preact';
import { addressOf, Badge, Cases, closeDialog, Dialog, NewCase } from './cases.js';
import { Chat } from './chat.js';
import { Findings } from './findings.js';
import { allDrafts, edit, flush, historyOf, isSaved, settle, startSaving, travel, valueOf } from './saving.js';
import { goTo, listen, openCase, refresh } from './session.js';
import { Stage } from './stage.js';
import { call, drawWith, focusSoon, html, state, update } from './state.js';
import { Steps } from './steps.js';
import { Difference, Problems, WholeFile, Writing } from './writing.js';

/** @import { Draft } from './saving.js' */

const TABS = { write: 'Write', chat: 'Ask a chat', file: 'File' };
/** Where Alt and a digit go. */
const PLACES = ['.cases input', '.part.prompt .cm-content', '.part.data .cm-content', '.part.answer .cm-content', '.picture.own', '.facts input', '.steps .name[tabindex="0"]', '.findings button'];
const KEYS = [
  ['Alt+1 to 8', 'Go to the list, prompt, data, answer, picture, changes, steps or findings'],
  ['Esc, then Tab', 'Leave an editor'],
  ['Tab, Enter', 'In the picture: go from control to control, and use one'],
  ['Arrows, Esc', 'In the picture: press that key, as a step'],
  ['A', 'Point at something to assert it'],
  ['↑ ↓', 'In the steps: go to another. With Alt, move this one.'],
  ['Enter, Delete', 'In the steps: change or delete this one'],
  ['Ctrl+Z', 'Undo. With Shift, redo.'],
  ['N, D', 'Start a new case, or duplicate this one'],
];

const duplicate = () => state.doc && update({ dialog: { kind: 'new', like: state.doc.name, id: `${valueOf('id')}-2` } });

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
}

function Header() {
  const [row, { done, undone }, drafts] = [state.rows[state.name ?? ''], historyOf(), allDrafts()];
  const hasFields = state.doc && 'data' in state.doc.parts;
  const saving = isSaved() ? 'Saved' : state.isOnline && !drafts.some(({ error }) => error) ? 'Saving…' : 'Not saved yet';
  return html`<header class="top">
    <button class="icon" aria-label="List of cases" aria-pressed=${state.showsList} onClick=${() => update({ showsList: !state.showsList })}>☰</button>
    <h1>${row?.id || state.name || 'Workbench'}</h1>
    ${hasFields && html`<select aria-label="Tier" value=${valueOf('tier')} onChange=${(/** @type {any} */ event) => edit('tier', event.target.value)}>
      ${state.info.tiers.map((tier) => html`<option value=${tier}>${tier}</option>`)}</select>
      <select aria-label="Kind" value=${valueOf('kind') ?? 'template'} onChange=${(/** @type {any} */ event) => edit('kind', event.target.value)}>
        <option value="template">template</option><option value="app">app</option></select>`}
    ${row && html`<${Badge} row=${row} />`}
    <span class="gap" />
    ${state.doc && html`<small class="saving">${saving}</small>
      <span class="joined"><button disabled=${!done.length} onClick=${() => travel('undo')}>Undo</button><button disabled=${!undone.length} onClick=${() => travel('redo')}>Redo</button></span>
      <button onClick=${duplicate}>Duplicate</button>`}
    <button class="icon" aria-label="Light or dark" onClick=${toggleTheme}>◐</button>
    <button class="icon" aria-label="Keys" onClick=${() => update({ dialog: { kind: 'keys' } })}>?</button>
  </header>`;
}

/** @param {unknown} value */
const asText = (value) => (typeof value === 'string' ? value : Array.isArray(value) ? value.map((one) => JSON.stringify(one)).join('\n') : JSON.stringify(value ?? ''));

/** An edit that could not be saved, and that no editor on the page is showing with its reason. @param {{draft: Draft}} props */
function Unsaved({ draft }) {
  const isOpen = draft.name === state.name && state.doc;
  if (!isOpen && draft.name in state.rows) return html`<div class="alert">An edit of <a href=${addressOf(draft.name)}>${draft.name}</a> is not saved yet.</div>`;
  const isPresent = isOpen && draft.part in (state.doc?.parts ?? {}) && draft.name in state.rows;
  if (isPresent && !draft.clashes && /(?:prompt|data|answer|starter|file)$/.test(draft.part)) return null;
  return html`<div class="alert" role="alert">
    <p><strong>${draft.error}</strong> Your edit of the ${draft.part} is kept here, and not saved. The file's lines have −, and yours +.</p>
    <${Difference} old=${isPresent ? asText(state.doc?.parts[draft.part]) : ''} now=${asText(draft.now)} />
    <p class="tools">
      ${isOpen && html`<button onClick=${() => settle(draft, true)}>${draft.clashes ? 'Save mine' : 'Try again'}</button>`}
      <button onClick=${() => settle(draft, false)}>Drop mine</button>
    </p>
  </div>`;
}

function Welcome() {
  return html`<div class="welcome">
    <h2>${Object.keys(state.rows).length ? 'Choose a case, or start one' : 'Write your first case'}</h2>
    <ol>
      <li><strong>Type three things:</strong> the prompt, the data, and your own answer.</li>
      <li><strong>Use your answer</strong> in its picture. Each click becomes a step.</li>
      <li><strong>Tick what must hold</strong> after each step.</li>
      <li><strong>Clear the findings.</strong> Each is a wrong answer that would still pass.</li>
    </ol>
    <button class="primary" onClick=${() => update({ dialog: { kind: 'new' } })}>Start a case</button>
    <p class="note">Cases are saved as you go, as ordinary files in ${state.info.corpus}.</p>
  </div>`;
}

function OpenCase() {
  const isBroken = !('data' in (state.doc?.parts ?? {}));
  const tab = isBroken && state.tab === 'chat' ? 'file' : state.tab;
  return html`<div class="columns">
    <section class="column typed" aria-label="What you type">
      <div class="tabs" role="group" aria-label="Views">
        ${Object.entries(TABS).map(([name, label]) => html`<button aria-pressed=${tab === name} onClick=${() => update({ tab: name })}>${label}</button>`)}
      </div>
      ${(tab === 'file' || isBroken) && html`<${WholeFile} />`}
      ${tab === 'write' && html`<${Writing} />`}
      ${tab === 'chat' && html`<${Chat} key=${state.name} />`}
    </section>
    ${isBroken ? html`<section class="column stage" aria-label="Live answer"><div class="picture blank"><p>The file cannot be read. Mend it here or in any editor.</p></div></section>` : html`<${Stage} />`}
    ${!isBroken && html`<div class="column judged"><${Steps} /><${Findings} /></div>`}
  </div>`;
}

function Page() {
  const { dialog, doc, name, rows } = state;
  document.title = `${rows[name ?? '']?.id ?? 'Cases'} · bn-evals`;
  return html`
    ${state.showsList && html`<${Cases} />`}
    <main>
      <${Header} />
      ${!state.isOnline && html`<div class="alert" role="alert">The workbench cannot be reached. Your edits are kept in this browser. If it has ended, run <code>bn-evals corpus edit</code> again and open the new address.</div>`}
      ${doc && state.isOnline && !(doc.name in rows) && Object.keys(rows).length > 0 && html`<${Problems} problems=${[`${doc.path} has been moved or deleted.`]} />`}
      ${allDrafts().filter(({ error }) => error).map((draft) => html`<${Unsaved} draft=${draft} />`)}
      ${doc ? html`<${OpenCase} />` : !(name && name in rows) && html`<${Welcome} />`}
      <p class="notice" role="status">${state.notice}</p>
    </main>
    ${dialog?.kind === 'new' && html`<${NewCase} ...${dialog} />`}
    ${dialog?.kind === 'keys' && html`<${Dialog} title="Keys">
      <dl class="keys">${KEYS.map(([keys, what]) => html`<dt><kbd>${keys}</kbd></dt><dd>${what}</dd>`)}</dl>
      <p class="tools"><button onClick=${closeDialog}>Close</button></p><//>`}`;
}

/** @param {KeyboardEvent} event @returns {(() => unknown) | undefined} */
function commandFor({ key, code, altKey, ctrlKey, metaKey, shiftKey, target }) {
  const isTyping = target instanceof Element && target.closest('input:not([type=checkbox], [type=radio]), textarea, select, .cm-editor');
  const place = PLACES[Number(/^Digit(\d)$/.exec(code)?.[1]) - 1];
  // On many keyboards Alt and a digit types a sign that templates need.
  if (altKey && !ctrlKey && place && !(isTyping && /^[#@|[\]{}\\]$/.test(key))) {
    return () => (update(place.includes('part') ? { tab: 'write' } : place.includes('cases') ? { showsList: true } : {}), focusSoon(place));
  }
  if ((ctrlKey || metaKey) && key === 's') return flush;
  if (isTyping || altKey) return undefined;
  if (ctrlKey || metaKey) return { z: () => travel(shiftKey ? 'redo' : 'undo'), y: () => travel('redo') }[key.toLowerCase()];
  return {
    a: () => (update({ isPointing: !state.isPointing }), focusSoon('.picture.own')),
    n: () => update({ dialog: { kind: 'new' } }),
    d: duplicate,
    '?': () => update({ dialog: { kind: 'keys' } }),
    Escape: () => (state.isPointing || state.picked !== null ? update({ isPointing: false, picked: null }) : goTo({ copy: null })),
  }[key];
}

async function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (address.has('new')) update({ dialog: { kind: 'new', id: address.get('new') ?? '' } });
  await openCase(address.get('case'));
  dispatchEvent(new Event('opened'));
}

addEventListener('keydown', (event) => {
  const command = !state.dialog && !event.defaultPrevented && commandFor(event);
  if (!command) return;
  event.preventDefault();
  command();
});
addEventListener('hashchange', followAddress);

const info = await call('start');
if (info.error) document.body.textContent = info.error;
else {
  state.info = info;
  drawWith(() => render(html`<${Page} />`, document.body));
  startSaving(refresh);
  listen();
  followAddress();
}
