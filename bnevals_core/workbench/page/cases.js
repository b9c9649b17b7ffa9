// The list of cases with the tiers' progress, and the dialog that starts a case.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { flush } from './saving.js';
import { call, counted, focusSoon, html, state, update } from './state.js';
import { Problems } from './writing.js';

/** @import { Row } from './state.js' */

/** @type {Record<string, string>} */
export const TIERS = { T1: 'one directive', T2: 'combinations', T3: 'signals', T4: 'whole forms', T5: 'bait for other habits' };
/** Each state's colour and words. @type {Record<string, [string, string]>} */
const STATES = {
  ready: ['good', 'ready'], findings: ['warm', ''], fails: ['bad', 'answer fails'], broken: ['bad', 'broken'], duplicate: ['bad', 'same id twice'],
  draft: ['quiet', 'draft'], unanswered: ['warm', 'no answer'], unchecked: ['quiet', 'unchecked'],
};

/** @param {{row: Row}} props */
export const Badge = ({ row }) => html`<span class=${`badge ${STATES[row.state][0]}`}>${STATES[row.state][1] || counted(row.findings, 'finding')}</span>`;

/** @param {string} name */
export const addressOf = (name) => `#case=${encodeURIComponent(name)}`;

/** @param {KeyboardEvent} event */
function onListKey(event) {
  const way = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const stops = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('.cases :is(input, li a)'))];
  if (!way) return;
  event.preventDefault();
  stops[stops.indexOf(/** @type {HTMLElement} */ (event.target)) + way]?.focus();
}

/** @param {{tier: string, rows: [string, Row][], filter: string}} props */
function Tier({ tier, rows, filter }) {
  const { aim } = state.info;
  const ready = rows.filter(([, row]) => row.state === 'ready').length;
  const shown = rows.filter(([name, row]) => `${row.id || name} ${row.kind} ${row.state} ${STATES[row.state][1]}`.toLowerCase().includes(filter));
  const share = (/** @type {number} */ count) => ({ width: `${Math.min(100, (100 * count) / aim)}%` });
  return html`<section>
    <header><h2>${tier || 'No tier'} <small>${TIERS[tier]}</small></h2>${tier && html`<small title=${`${ready} ready`}>${rows.length}/${aim}</small>`}</header>
    ${tier && html`<div class="progress" role="img" aria-label=${`${rows.length} of ${aim} written, ${ready} ready`}><i style=${share(rows.length)} /><b style=${share(ready)} /></div>`}
    <ul>${shown.map(([name, row]) => html`<li key=${name}>
      <a href=${addressOf(name)} tabindex=${name === state.name ? 0 : -1} aria-current=${name === state.name ? 'page' : undefined} title=${name}>
        <span>${row.id || name}</span>${row.kind === 'app' && html`<span class="tag">app</span>`}<${Badge} row=${row} /></a>
    </li>`)}</ul>
  </section>`;
}

export function Cases() {
  const [filter, setFilter] = useState('');
  const { rows, name, info } = state;
  // A thousand rows are too many to draw again at every key.
  const tiers = useMemo(() => {
    const all = Object.entries(rows).sort(([left], [right]) => (left < right ? -1 : 1));
    const rowsOf = (/** @type {string} */ tier) => all.filter(([, row]) => (info.tiers.includes(row.tier) ? row.tier : '') === tier);
    return ['', ...info.tiers].map((tier) => (tier || rowsOf(tier).length > 0) && html`<${Tier} key=${tier} tier=${tier} rows=${rowsOf(tier)} filter=${filter.toLowerCase()} />`);
  }, [rows, name, filter]);
  return html`<nav class="cases" aria-label="Cases" onKeyDown=${onListKey}>
    <header><strong>bn-evals</strong><button class="primary" title="N" onClick=${() => update({ dialog: { kind: 'new' } })}>New case</button></header>
    <input type="search" aria-label="Find a case" placeholder=${`Find among ${counted(Object.keys(rows).length, 'case')}`} onInput=${(/** @type {any} */ event) => setFilter(event.target.value)} />
    <div class="scroller">${tiers}<${Problems} problems=${state.folderProblems} /></div>
  </nav>`;
}

/** @param {{title: string, children: any}} props */
export function Dialog({ title, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${() => update({ dialog: null })}><h2>${title}</h2>${children}</dialog>`;
}

/** @param {any} event */
export const closeDialog = (event) => event.target.closest('dialog').close();

/** @param {{id?: string, like?: string}} props */
export function NewCase({ id = '', like }) {
  const [problem, setProblem] = useState('');
  const open = state.rows[state.name ?? ''];
  /** @param {any} event */
  async function onSubmit(event) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    await flush();
    const doc = await call('create', { kind: 'template', ...fields, case_id: String(fields.case_id).trim(), like });
    if (doc.error) return setProblem(doc.error);
    update({ dialog: null, tab: 'write' });
    location.hash = addressOf(doc.name);
    addEventListener('opened', () => focusSoon('.part.prompt .cm-content'), { once: true });
  }
  return html`<${Dialog} title=${like ? `Duplicate ${open?.id}` : 'New case'}>
    <form class="fields" onSubmit=${onSubmit}>
      <label>Id <input name="case_id" required autofocus autocomplete="off" defaultValue=${id} placeholder="shopping-list" onFocus=${(/** @type {any} */ event) => event.target.select()} /></label>
      <label>Tier <select name="tier">${state.info.tiers.map((tier) => html`<option value=${tier} defaultSelected=${tier === open?.tier}>${tier}: ${TIERS[tier]}</option>`)}</select></label>
      ${!like && html`<label>Kind <select name="kind">
        <option value="template">Template: markup for given data</option>
        <option value="app" defaultSelected=${open?.kind === 'app'}>App: one HTML file with scripts</option></select></label>`}
      <${Problems} problems=${[problem]} />
      <p class="tools"><button class="primary">${like ? 'Duplicate' : 'Create'}</button><button type="button" onClick=${closeDialog}>Cancel</button></p>
    </form>
  <//>`;
}
