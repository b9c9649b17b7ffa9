// Every edit is a draft until the server has written it. Drafts are kept in the browser's storage, so that text which
// does not parse yet, a clash with another editor and a lost connection all lose nothing.
import { call, same, state, tell, update } from './state.js';

/**
 * @typedef {object} Draft
 * @property {string} name The case's file.
 * @property {string} part
 * @property {any} was
 * @property {any} now
 * @property {string} [group] Edits of one group in a row are undone together.
 * @property {string} [error] Why the server refused it. It is not sent again until it changes.
 * @property {boolean} [clashes]
 */
/** @typedef {{before: string, after: string, group?: string, hidden: number | null, at: number}} Edit */

/** @type {Map<string, Draft>} */
const drafts = new Map();
/** What was typed, while the file holds its tidied form. @type {Map<string, {typed: any, saved: any}>} */
const untidied = new Map();
/** @type {Map<string, {done: Edit[], undone: Edit[]}>} */
const histories = new Map();
let onSaved = () => {};
let timer = 0;
/** How many undos and redos are under way. */
let travels = 0;
let queue = Promise.resolve();

const storagePrefix = () => `bn-evals\n${state.info.corpus}\n`;
/** @param {string} part */
const keyOf = (part, name = state.name) => `${name}\n${part}`;

/** @param {string} key @param {Draft | undefined} draft */
function keep(key, draft) {
  if (draft) drafts.set(key, draft);
  else drafts.delete(key);
  try {
    if (draft) localStorage.setItem(storagePrefix() + key, JSON.stringify(draft));
    else localStorage.removeItem(storagePrefix() + key);
  } catch {
    // Storage may be full or forbidden. Leaving the page still asks first.
  }
}

/** Takes up the drafts that an earlier page left. @param {() => void} saved */
export function startSaving(saved) {
  onSaved = saved;
  addEventListener('beforeunload', (event) => drafts.size && event.preventDefault());
  try {
    for (const [key, text] of Object.entries(localStorage)) {
      if (key.startsWith(storagePrefix())) drafts.set(key.slice(storagePrefix().length), JSON.parse(text));
    }
  } catch {
    // Then there are none.
  }
  flush();
}

/** @param {string} part */
export const draftOf = (part) => drafts.get(keyOf(part));
export const allDrafts = () => [...drafts.values()];
export const isSaved = () => !drafts.size && !travels;

/** A part of the open case, as the person sees it. @param {string} part */
export function valueOf(part) {
  const [draft, own, saved] = [draftOf(part), untidied.get(keyOf(part)), state.doc?.parts[part]];
  return draft ? draft.now : own && same(own.saved, saved) ? own.typed : saved;
}

/** @param {string} part @param {any} now @param {{delay?: number, group?: string}} options */
export function edit(part, now, { delay = 0, group } = {}) {
  const draft = draftOf(part);
  const was = draft ? draft.was : (state.doc?.parts[part] ?? null);
  keep(keyOf(part), { name: String(state.name), part, was, now, group, ...(draft?.clashes && { clashes: true, error: draft.error }) });
  clearTimeout(timer);
  timer = window.setTimeout(flush, delay);
  update();
}

/** An edit of text, which waits for a pause in the typing. @param {string} part @param {any} now */
export const type = (part, now) => edit(part, now, { delay: 150, group: part });

/** Ends a clash, with the person's version or the file's. @param {Draft} draft @param {boolean} keepsOwn */
export function settle({ name, part, now }, keepsOwn) {
  keep(keyOf(part, name), keepsOwn ? { name, part, now, was: state.doc?.parts[part] ?? null } : undefined);
  flush();
  onSaved();
  update();
}

/** Runs after every save that has been asked for. @param {() => Promise<void>} work */
export const inTurn = (work) => (queue = queue.then(work, work));

export const flush = () => inTurn(async () => {
  for (const key of [...drafts.keys()]) {
    const draft = drafts.get(key);
    if (draft && !draft.error) await save(key, draft);
  }
});

/** @param {string} key @param {Draft} draft */
async function save(key, draft) {
  const { name, part, was, now, group } = draft;
  const { hidden, at } = state;
  const reply = await call('save', { name, changes: [{ part, was, now }] });
  const latest = drafts.get(key);
  if (reply.status === 0) return;
  if (reply.error) {
    const clashes = reply.status === 409;
    if (latest === draft || (latest && clashes)) keep(key, { ...latest, error: reply.error, clashes });
    if (clashes && name === state.name) show(await call('open', { name }));
    onSaved();
    return update();
  }
  keep(key, latest && latest !== draft ? { ...latest, was: reply.parts[part] } : undefined);
  untidied.set(key, { typed: now, saved: reply.parts[part] });
  if (reply.before !== reply.parts.file && part !== 'answer') remember(name, { before: reply.before, after: reply.parts.file, group, hidden, at });
  show(reply);
}

/** Takes a case as the server has it, if it is still the open one. @param {any} doc */
export function show(doc) {
  if (doc.name === state.name) {
    update({ doc });
    onSaved();
  } else update();
}

/** @param {string | null} name */
export function historyOf(name = state.name) {
  if (!histories.has(String(name))) histories.set(String(name), { done: [], undone: [] });
  return /** @type {{done: Edit[], undone: Edit[]}} */ (histories.get(String(name)));
}

/** @param {string} name @param {Edit} made */
function remember(name, made) {
  const { done, undone } = historyOf(name);
  const last = done.at(-1);
  undone.length = 0;
  if (made.group && last?.group === made.group && last.after === made.before) last.after = made.after;
  else done.push(made);
}

/** Undoes or redoes the last edit of the case's file, whole, so that comments come back too. @param {'undo' | 'redo'} way */
export function travel(way) {
  const { name } = state;
  travels++;
  update();
  flush();
  return inTurn(async () => {
    const { done, undone } = historyOf(name);
    const [from, to] = way === 'undo' ? [done, undone] : [undone, done];
    const made = from.at(-1);
    if (!made) return;
    const [was, now] = way === 'undo' ? [made.after, made.before] : [made.before, made.after];
    const reply = await call('save', { name, changes: [{ part: 'file', was, now }] });
    if (reply.status === 409) from.length = 0;
    if (reply.error) return tell(`Cannot ${way}: ${reply.error}`);
    to.push({ .../** @type {Edit} */ (from.pop()), group: undefined });
    if (name === state.name) update({ hidden: made.hidden, at: made.at, editing: null });
    show(reply);
  }).finally(() => (travels--, update()));
}
