// Keeps what is shown of the open case up to date: its picture first, then its score, proposals and findings.
import { draftOf, flush, inTurn, show, valueOf } from './saving.js';
import { call, freshCase, spelling, state, tell, update } from './state.js';

/** @import { Step } from './state.js' */

/** The name of a part of the variant that is shown. @param {string} part */
export const ownPart = (part) => (state.hidden === null ? part : `hidden.${state.hidden}.${part}`);

/** @param {unknown} list @returns {Step[]} */
export const asSteps = (list) => (Array.isArray(list) ? list : []);
export const currentSteps = () => asSteps(valueOf(ownPart('steps')));
/** @param {Step | undefined} step */
export const isAction = (step) => state.info.types[step?.type ?? ''] === 'action';

/** All that the picture depends on. */
export function viewKey() {
  const actions = currentSteps().slice(0, state.at + 1).filter(isAction);
  return spelling([state.name, state.hidden, state.copy?.text, actions, ...playedParts().filter((part) => !part.endsWith('steps')).map(valueOf)]);
}

const playedParts = () => ['kind', 'answer', 'data', ownPart('data'), ownPart('steps')];

/** Runs `work` whenever asked, but once at a time, and only once for all that was asked meanwhile. @param {() => Promise<void>} work */
function onceAtATime(work) {
  let [last, isWaiting] = [Promise.resolve(), false];
  const run = () => ((isWaiting = false), work());
  return () => {
    if (!isWaiting) [last, isWaiting] = [last.then(run, run), true];
    return last;
  };
}

/** Every other way to find each element that has been seen, by the spelling of each. @type {Map<string, unknown[]>} */
export const alternatives = new Map();

const play = onceAtATime(async () => {
  const { name, doc, hidden, at, scroll, copy } = state;
  // The server plays what is saved, and the save will ask again.
  if (!doc || !('data' in doc.parts) || playedParts().some((part) => draftOf(part) && !draftOf(part)?.error)) return;
  const key = viewKey();
  const played = await call('play', { name, hidden, at, scroll, copy: copy?.text, arm: copy?.arm });
  if (name !== state.name || hidden !== state.hidden || played.status === 0) return;
  for (const { locators } of played.view?.spots ?? []) for (const one of locators) alternatives.set(spelling(one), locators);
  // While an edit is half made, the last picture stays.
  const view = played.view ?? (state.played?.at === at ? state.played.view : null);
  update({ played: { ...played, view, isStale: played.view?.after !== at, key, at } });
  if (played.verdicts && (hidden !== null || played.verdicts.some((/** @type {any} */ verdict) => verdict && !verdict.passed))) propose();
  else update({ proposal: null });
});

let proposedFor = '';
const propose = onceAtATime(async () => {
  const { name, hidden, doc } = state;
  const key = spelling([name, hidden, doc?.version]);
  if (key === proposedFor && state.proposal) return;
  const reply = await call('propose', { name, hidden });
  proposedFor = key;
  if (name === state.name && hidden === state.hidden) update({ proposal: reply.error ? null : reply });
});

let checkTimer = 0;
let checkedVersion = '';

/** @param {'score' | 'check'} kind */
async function judge(kind) {
  const { name, doc } = state;
  const reply = doc && (await call(kind, { name }));
  if (!doc || name !== state.name || doc.version !== state.doc?.version) return;
  // Another page's check took this one's place, or the connection is lost.
  if (!reply || reply.status === 0) setTimeout(judge, 2000, kind);
  else update({ [kind]: { ...reply, version: doc.version } });
}

/** Call it when the case, or the place in it, has changed. */
export function refresh() {
  if (!state.doc) return;
  if (state.hidden !== null && !(ownPart('data') in state.doc.parts) && !draftOf('hidden')) update({ hidden: null });
  update({ at: currentSteps().slice(0, state.at + 1).findLastIndex(isAction) });
  // The picture comes first, since both need the same cores.
  clearTimeout(checkTimer);
  play().then(() => {
    clearTimeout(checkTimer);
    checkTimer = window.setTimeout(judgeIfChanged, 100);
  });
}

function judgeIfChanged() {
  if (!state.doc || checkedVersion === state.name + state.doc.version) return;
  checkedVersion = state.name + state.doc.version;
  judge('check');
  judge('score');
}

/** Shows the page at another place. @param {Partial<typeof state>} place */
export function goTo(place) {
  const isOtherVariant = 'hidden' in place && place.hidden !== state.hidden;
  update({ scroll: null, picked: null, outlined: [], ...(isOtherVariant && { played: null, proposal: null, editing: null }), ...place });
  refresh();
}

/** Shows a finding's copy beside the answer, at the first place where they differ. @param {import('./state.js').Copy} copy */
export async function openCopy(copy) {
  goTo({ copy });
  const [key, place] = [viewKey(), await call('first_difference', { name: state.name, copy: copy.text })];
  if ('at' in place && key === viewKey()) goTo(place);
}

/** Reads the open case again, after any save that is under way. */
export const reopen = () => inTurn(async () => {
  const { name } = state;
  const doc = name && (await call('open', { name }));
  if (!doc || name !== state.name) return;
  if (!doc.error) show(doc);
  else if (doc.status) tell(doc.error);
});

/** @param {string | null} name */
export function openCase(name) {
  flush();
  checkedVersion = '';
  clearTimeout(checkTimer);
  update({ ...freshCase(), name });
  return reopen();
}

/** @type {EventSource} */
let events;

/** Follows the list of cases, and with it any edit that is made elsewhere. */
export function listen() {
  events?.close();
  // A browser allows only six connections to a server, over all its tabs.
  document.onvisibilitychange = () => (document.hidden ? events.close() : listen());
  events = new EventSource('events');
  events.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    const rows = Object.fromEntries(Object.entries({ ...(!news.whole && state.rows), ...news.rows }).filter(([, row]) => row));
    update({ rows: /** @type {any} */ (rows), folderProblems: news.problems, isOnline: true });
    if (news.whole) flush();
    const version = state.rows[state.name ?? '']?.version;
    if (news.whole || (version && !state.doc?.version.startsWith(version))) reopen();
  };
  events.onerror = () => {
    update({ isOnline: false });
    if (events.readyState === EventSource.CLOSED) setTimeout(listen, 2000);
  };
  // A file that is linked from another folder is not watched.
  window.onfocus = reopen;
}
