// Reads what page_data.py wrote: the grid at once, and an answer only when it is opened.
import { byId } from './dom.js';

/**
 * @typedef {{ outcome: string, doubtful: boolean, drift: string[], missed: boolean, mistakes: string[] }} Mark
 *   The outcome is `pass`, `error` or the stage that failed.
 * @typedef {{ id: string, tier: string, tags: string[], prompt: string, given: string, isApp: boolean, steps: number,
 *   groups: string[] }} Case
 * @typedef {{ row: number, model: number, arm: number }} Cell Each is a place in a list of `run`.
 * @typedef {Cell & { sample: number }} Place Of one answer.
 * @typedef {number} Ref A text's number in its pack. That of a shared text is negative.
 * @typedef {[passed: boolean, variant: number | null, type: Ref, expected: Ref, found: Ref, step: number | null]} Check
 * @typedef {[line: number, column: number, framework: Ref, text: string]} Idiom
 * @typedef {{ text: Ref, stop: string, recovered: boolean, calls: [name: Ref, sent: Ref, reply: Ref][] }} Turn
 * @typedef {{ template: Ref, faultyLines: number[], idioms: Idiom[], diagnostics: Ref, checks: Check[],
 *   screenshot: Ref | null, html: Ref, dom: Ref[] }} Score
 * @typedef {{ preamble: Ref, prompt: Ref, reason: Ref, doubts: Ref, variants: Ref[], turns: Turn[],
 *   causes: [sentence: Ref, example: Ref, fix: Ref][], score: Score | null }} Stored
 * @typedef {Stored & { place: Place, mark: Mark, text: (ref: Ref) => string }} Answer
 */

/** @param {string} name */
function unpack(name) {
  const binary = atob(byId(`pack-${name}`).textContent ?? '');
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).json();
}

/**
 * `marks` has an index into `kinds` for each case, model, arm and sample, in that order.
 * @type {{ models: string[], arms: string[], baseline: number, controls: number[], samples: number,
 *   stages: Record<string, string>, cases: Case[], kinds: Mark[], marks: number[], starts: number[] }}
 */
export const run = await unpack('grid');

export const SYMBOLS = { pass: '✓', mixed: '✓', fail: '✕', error: '!' };

/** @param {Cell} cell */
const firstOf = ({ row, model, arm }) => ((row * run.models.length + model) * run.arms.length + arm) * run.samples;

/** One for each sample. @param {Cell} cell */
export const marksAt = (cell) =>
  run.marks.slice(firstOf(cell), firstOf(cell) + run.samples).map((kind) => run.kinds[kind]);

/** @param {Mark} mark */
export const isFailure = ({ outcome }) => outcome !== 'pass' && outcome !== 'error';

/** @type {(mark: Mark) => keyof SYMBOLS} */
export const toneOf = (mark) =>
  isFailure(mark) ? 'fail' : mark.outcome === 'error' ? 'error' : mark.doubtful ? 'mixed' : 'pass';

/** A doubtful answer has a question mark beside its own. @param {Mark} mark */
export const symbolOf = (mark) => SYMBOLS[toneOf(mark)] + (mark.doubtful ? '?' : '');

/** @param {Mark} mark */
export function verdictOf(mark) {
  const verdict = isFailure(mark) ? `Failed at ${mark.outcome}` : mark.outcome === 'pass' ? 'Passed' : 'Error';
  return mark.doubtful ? `${verdict}, doubtful` : verdict;
}

/** @param {Place} place */
export const nameOf = ({ model, arm, sample }) => `${run.models[model]}, ${run.arms[arm]}, sample ${sample}`;

/** @type {Promise<string[]> | undefined} */
let sharedTexts;

/** @param {Place} place @returns {Promise<Answer>} */
export async function answerAt(place) {
  const number = firstOf(place) + place.sample;
  const pack = run.starts.findLastIndex((start) => start <= number);
  const [{ answers, texts }, shared] = await Promise.all([unpack(String(pack)), (sharedTexts ??= unpack('shared'))]);
  const text = (/** @type {Ref} */ ref) => (ref < 0 ? shared[~ref] : texts[ref]) ?? '';
  return { ...answers[number - run.starts[pack]], place, mark: run.kinds[run.marks[number]], text };
}
