// The three things that a person types, and the file as it is.
import { Editor, sharedEnds } from './editor.js';
import { removeVariant } from './recording.js';
import { draftOf, edit, type, valueOf } from './saving.js';
import { ownPart } from './session.js';
import { html, state } from './state.js';

const HINTS = {
  prompt: 'What must it do? Name every word that a person will look for.',
  template: 'context:    # plain values\nstate:      # signals\ncomputed:   # name: expression\nhandlers:   # [names]\nfunctions:  # name: {js, doc}',
  app: 'context:    # from "data"\nhandlers:   # [names]\nfunctions:  # name: {js, doc}',
};

/** @param {{problems?: (string | undefined | false)[]}} props */
export function Problems({ problems = [] }) {
  const shown = [...new Set(problems.filter(Boolean))];
  return shown.length > 0 && html`<ul class="problems">${shown.map((problem) => html`<li>${problem}</li>`)}</ul>`;
}

/** @param {string[]} problems */
const marksIn = (problems) =>
  problems.flatMap((message) => {
    const [, line, col = '1'] = /^line (\d+)(?:, column (\d+))?/.exec(message) ?? [];
    return line ? [{ line: Number(line), col: Number(col), message, severity: 'error' }] : [];
  });

/** @param {{part: string, title: string, aside?: any, language: string, hint?: string, marks?: any[], problems?: string[], isOptional?: boolean}} props */
function Part({ part, title, aside, language, hint, marks = [], problems = [], isOptional }) {
  const draft = draftOf(part);
  const refusal = draft?.error && !draft.clashes ? draft.error : '';
  return html`<section class=${`part ${part.replace(/.*\./, '')}`}>
    <header><h2>${title}</h2><small>${aside}</small></header>
    <${Editor} key=${`${state.name} ${part}`} value=${String(valueOf(part) ?? '')} label=${title} language=${language} hint=${hint}
      marks=${[...marks, ...marksIn(refusal ? [refusal] : problems)]} onChange=${(/** @type {string} */ text) => type(part, isOptional ? text || null : text)} />
    <${Problems} problems=${refusal ? [`Not saved yet. ${refusal}`] : problems} />
  </section>`;
}

/** The lines in which a copy differs from the answer, with a few around them. @param {{old: string, now: string}} props */
export function Difference({ old, now }) {
  const [before, after] = [old.trim().split('\n'), now ? now.trim().split('\n') : []];
  const [start, end] = sharedEnds(before, after);
  /** @param {string[]} lines @param {string} tag */
  const drawn = (lines, tag) => lines.map((line) => html`<${tag}>${line || ' '}<//>`);
  return html`<pre class="difference" tabindex="0" role="group" aria-label="How the copy differs">${[
    drawn(before.slice(Math.max(0, start - 1), start), 'span'),
    drawn(before.slice(start, before.length - end), 'del'),
    drawn(after.slice(start, after.length - end), 'ins'),
    drawn(before.slice(before.length - end).slice(0, 1), 'span'),
  ]}</pre>`;
}

function More() {
  const [tags, author, starter] = ['tags', 'author', 'starter'].map(valueOf);
  /** @param {string} part @param {(text: string) => unknown} read */
  const setting = (part, read) => (/** @type {any} */ event) => edit(part, event.target.value.trim() ? read(event.target.value.trim()) : null);
  return html`<details class="more" key=${state.name}>
    <summary>Tags, author and starter</summary>
    <div class="fields">
      <label>Tags <input key=${String(tags)} defaultValue=${[tags ?? []].flat().join(', ')} onChange=${setting('tags', (text) => text.split(/\s*,\s*/).filter(Boolean))} /></label>
      <label>Author <input key=${String(author)} defaultValue=${typeof author === 'object' ? '' : author} onChange=${setting('author', String)} /></label>
    </div>
    ${starter && typeof starter === 'object'
      ? html`<p class="note">This case has a starter for each framework. Edit them under File.</p>`
      : html`<${Part} part="starter" title="Starter" aside="an answer for the model to change" language="html" isOptional />`}
  </details>`;
}

export function Writing() {
  const { doc, score, hidden, played } = state;
  const answer = String(valueOf('answer'));
  // The answer is scored without the white space at its start.
  const skipped = answer.slice(0, answer.length - answer.trimStart().length).split('\n').length - 1;
  const marks = (score?.version === doc?.version ? (score?.diagnostics ?? []) : [])
    .filter((/** @type {any} */ one) => !one.overruled)
    .map((/** @type {any} */ one) => ({ ...one, line: one.line + skipped }));
  const notes = marks.length || !answer.trim() ? [] : (played?.notes ?? []).map((/** @type {any} */ note) => note.message);
  const problems = [...marks.filter((/** @type {any} */ one) => one.severity === 'error').map((/** @type {any} */ one) => `Line ${one.line}: ${one.message}`), ...notes].slice(0, 3);
  const found = (state.check?.version === doc?.version ? (state.check?.findings ?? []) : []).flatMap((/** @type {any} */ { message }) => {
    const [, line, col] = /\(line (\d+), column (\d+)\)/.exec(message) ?? [];
    return line ? [{ line: Number(line) + skipped, col: Number(col), message, severity: 'warning' }] : [];
  });
  const isApp = valueOf('kind') === 'app';
  const removal = html`<button class="link" onClick=${removeVariant}>Delete this variant</button>`;
  return html`
    ${doc && 'data' in doc.parts && html`
      <${Part} part="prompt" title="Prompt" aside="the model reads this" language="text" hint=${HINTS.prompt} />
      <${Part} part=${ownPart('data')} title=${hidden === null ? 'Data' : `Data of hidden variant ${hidden + 1}`} language="yaml"
        aside=${hidden === null ? 'and this, apart from code' : removal} hint=${hidden === null ? HINTS[isApp ? 'app' : 'template'] : 'context:\nstate:'}
        problems=${played?.status === 422 ? played.error.split('\n') : []} />`}
    ${doc?.fixture && html`<${Part} part="answer" title="Your answer" aside=${doc.fixture} language="html" marks=${[...marks, ...found]} problems=${problems}
      hint=${isApp ? 'One HTML file, with a <script type="module"> that imports from "@basenative/runtime"' : 'A template that does it'} />`}
    ${doc && 'data' in doc.parts && html`<${More} />`}`;
}

export const WholeFile = () => html`<${Part} part="file" title="The case's file" aside=${state.doc?.path} language="yaml" problems=${state.doc?.problems} />`;
