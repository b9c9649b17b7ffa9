// The workbench's jobs. They open an answer and play its steps with the code that scores it, and look on between steps.
import { appSite } from '../apps/site.js';
import { openPage } from '../browser/page.js';
import { playSteps } from '../browser/steps.js';
import { templateSite } from '../browser/templates.js';
import { checkTemplateSize, failureOf } from '../limits.js';
import { lint } from '../lint.js';
import { ACTIONS } from '../protocol.js';

/** @import { Step } from './facts.js' */
/** @typedef {Awaited<ReturnType<typeof openPage>>} Page */
/** @typedef {import('../protocol.js').Variant & {steps: import('../protocol.js').Request[][], written: (Step | null)[]}} Script */
/** @typedef {{answer: string, framework?: string, variant: Script}} Job */

/** @param {Page} page @param {object} message @returns {Promise<any>} */
const observe = (page, message) => page.observeWith('survey.js', message);

/** @param {Script['steps'][number]} requests */
const acts = (requests) => requests.some(({ kind }) => ACTIONS.has(kind));

/**
 * Plays the steps, and calls `look` after loading, with -1, and then after each.
 * @param {Job} job
 * @param {Script} script
 * @param {(index: number, page: Page) => Promise<void>} look
 */
async function playAndLook({ answer, framework }, { data, steps }, look) {
  /** @type {{notes?: {code: string, message: string}[]}} */
  let site = {};
  try {
    checkTemplateSize(answer);
    const page = await openPage((site = framework ? appSite(answer, data, framework) : templateSite(answer, data)), steps);
    await look(-1, page);
    const { answers, failure } = await playSteps(page, steps, { afterStep: look });
    return { answers, failure, notes: site.notes ?? [] };
  } catch (error) {
    return { answers: [], failure: failureOf(error), notes: site.notes ?? [] };
  }
}

/** The facts that are not in the DOM: calls and signals. @param {Page} page @param {Script} script @param {number} at */
async function readingsOf(page, { data: { handlers = [], functions = {}, state }, steps }, at) {
  const hasActed = steps.slice(0, at + 1).some(acts);
  /** @type {{step: Step, minor?: boolean}[]} */
  const facts = [];
  for (const name of [...handlers, ...Object.keys(functions)]) {
    const calls = /** @type {unknown[][]} */ (await page.ask({ kind: 'ReadCalls', handler: name }));
    // How often a page calls what it shows is its own affair.
    if (hasActed ? await page.ask({ kind: 'CountIdleCalls', handler: name }) : calls.length) continue;
    const args = calls.at(-1);
    if (args?.length) facts.push({ step: { type: 'handler_called', name, args } });
    facts.push({ step: { type: 'handler_called', name, count: calls.length }, minor: !calls.length });
  }
  for (const signal of Object.keys(state ?? {})) {
    facts.push({ step: { type: 'signal_equals', signal, value: await page.ask({ kind: 'ReadSignal', signal }) }, minor: true });
  }
  return facts.map((fact) => ({ ...fact, about: [] }));
}

/** @param {Page} page @param {Script} script @param {number} at @returns {Promise<{step: Step}[]>} */
const factsAt = async (page, script, at) => [...(await observe(page, { kind: 'Facts' })), ...(await readingsOf(page, script, at))];

/** Looks at the page scrolled to `top`, and leaves it as the steps left it. @template T @param {Page} page @param {number | null} top @param {() => Promise<T>} look */
async function scrolled(page, top, look) {
  const was = top === null ? null : await observe(page, { kind: 'Scroll', top });
  const seen = await look();
  if (was !== null) await observe(page, { kind: 'Scroll', top: was });
  return seen;
}

/**
 * The answers to every step's requests, and a view of the page after step `at`.
 * With an `at` of null there is no view, but the facts after loading and after each action.
 * @param {Job & {at: number | null, scroll: number | null, against: unknown[] | null}} job `against` is the facts of another answer.
 */
export async function play(job) {
  const { variant, at, scroll, against } = job;
  const problems = lint([variant]);
  if (problems.length) return { problems };
  /** @type {unknown[] | null} */
  let before = null;
  /** @type {[number, Step[]][]} */
  const facts = [];
  /** @type {object | null} */
  let view = null;
  const played = await playAndLook(job, variant, async (index, page) => {
    if (at === null && (index < 0 || acts(variant.steps[index]))) facts.push([index, (await factsAt(page, variant, index)).map(({ step }) => step)]);
    if (index + 1 === at) before = await scrolled(page, scroll, () => factsAt(page, variant, index));
    const isStuck = at !== null && index >= 0 && index < at && acts(variant.steps[index]) && Boolean(await page.ask({ kind: 'ReadObstacle' }));
    if (index !== at && !isStuck) return;
    view = await scrolled(page, scroll, async () => {
      const survey = await observe(page, { kind: 'Survey', before, against, written: variant.written, readings: await readingsOf(page, variant, index) });
      return { ...survey, after: index, picture: await page.picture({ size: survey.size }) };
    });
  });
  return { ...played, view, facts };
}

/** Each text of the old data that the new lacks, with the one in its place. @param {any} old @param {any} now @param {string} all @returns {[string, string][]} */
function renamings(old, now, all = JSON.stringify(now)) {
  if (typeof old === 'string') return typeof now === 'string' && old && now && !all.includes(JSON.stringify(old)) ? [[old, now]] : [];
  return old && now && typeof old === 'object' ? Object.keys(old).flatMap((key) => renamings(old[key], now[key], all)) : [];
}

/** @param {any} selector @param {Map<string, string>} names @returns {any} */
function renamed(selector, names) {
  if (typeof selector !== 'object') return selector;
  const rename = (/** @type {string} */ text) => names.get(text) ?? [...names].reduce((done, [old, now]) => ` ${done} `.replace(` ${old} `, () => ` ${now} `).trim(), text);
  return Object.fromEntries(Object.entries(selector).map(([key, value]) => [key, ['name', 'label', 'text'].includes(key) ? rename(value) : renamed(value, names)]));
}

/** @param {Step} step @param {Page} page @returns {Promise<Step>} */
async function reread(step, page) {
  if (step.type === 'signal_equals') return { ...step, value: await page.ask({ kind: 'ReadSignal', signal: step.signal }) };
  if (step.type !== 'handler_called') return step;
  const calls = /** @type {unknown[][]} */ (await page.ask({ kind: 'ReadCalls', handler: step.name }));
  const hasOtherArgs = step.args && calls.length && !calls.some((call) => JSON.stringify(call) === JSON.stringify(step.args));
  return { ...step, ...(step.count !== undefined && { count: calls.length }), ...(hasOtherArgs && { args: calls.at(-1) }) };
}

/**
 * The steps as they would have to be for the answer to pass them with this data.
 * @param {Job & {original: Script | null}} job `original` is the case's own data and steps, if these are a variant's.
 */
export async function propose(job) {
  const { variant, original } = job;
  const problems = lint([variant]);
  if (problems.length) return { problems };
  /** Where each step's element stands under the original data. @type {(string | null)[]} */
  const places = [];
  if (original && !lint([original]).length) {
    await playAndLook(job, original, async (index, page) => {
      const next = original.written[index + 1];
      if (next?.selector && next.type === variant.written[index + 1]?.type) places[index + 1] = await observe(page, { kind: 'Place', selector: next.selector });
    });
  }
  const valuesOf = (/** @type {Script} */ { data }) => ({ ...data.context, ...data.state });
  const names = new Map(original ? renamings(valuesOf(original), valuesOf(variant)) : []);
  const steps = [...variant.written];
  await playAndLook(job, variant, async (index, page) => {
    const next = steps[index + 1];
    if (!next) return;
    const chosen = next.type === 'after_select' && names.has(next.value) ? { value: names.get(next.value) } : {};
    const step = next.selector
      ? await observe(page, { kind: 'Refit', step: { ...next, ...chosen }, renamed: renamed(next.selector, names), place: places[index + 1] ?? null })
      : await reread(next, page);
    steps[index + 1] = step;
    // The later steps must see the page as the proposed action leaves it.
    const [request] = variant.steps[index + 1];
    if (request?.selector) Object.assign(request, { selector: step.selector }, chosen.value && { values: [chosen.value] });
  });
  return { steps };
}
