// Plays one variant's steps on an app. The host judges the answers, and decides what to play next.
import { openPage } from '../browser/page.js';
import { playSteps } from '../browser/steps.js';
import { failureOf, TEMPLATE_BYTES } from '../limits.js';
import { lint } from '../lint.js';
import { causesOf } from '../syntax/causes.js';
import { readAppDrift } from '../syntax/drift.js';
import { AppFailure, appSite } from './site.js';

/** @import { Variant } from '../protocol.js' */

/**
 * @typedef {object} Job
 * @property {string} template
 * @property {string} framework
 * @property {Variant} variant
 * @property {Variant[]} [lint] The whole case, if it has not been found sound yet.
 * @property {boolean} [review] Whether to read the app as BaseNative.
 * @property {boolean} [freezes]
 * @property {boolean} [picture] Whether to take one of the last state.
 */

/** The mistake behind a failure that the driver words. @param {string} failure */
const mistakeIn = (failure) => (/never comes to rest|larger than|too large/.test(failure) ? 'limit' : undefined);

/**
 * What is wrong with an app's markup, read as a template whose names are those that the app gave it.
 * @param {string} markup
 * @param {Variant} variant
 * @param {ReturnType<typeof readAppDrift>['idioms']} idioms
 * @param {ReturnType<typeof appSite>['messages']} [messages]
 */
function causesIn(markup, variant, idioms, messages) {
  const names = Object.entries(messages?.names ?? {});
  const named = (/** @type {string} */ wanted) => Object.fromEntries(names.filter(([, kind]) => kind === wanted));
  // A function's code is not known. One that reads no parameter may be given anything.
  const data = { context: named('value'), state: named('signal'), functions: Object.fromEntries(Object.keys(named('function')).map((name) => [name, '() => {}'])) };
  const causes = causesOf(markup, [{ ...variant, data }], { diagnostics: [], idioms, notes: messages?.notes ?? [] });
  // If it was never mounted, no name is known.
  return causes.filter(({ name }) => names.length || name !== 'unknown_name');
}

/**
 * @param {Job} job
 * @param {unknown} _
 * @param {import('../findings.js').Report} report
 */
export async function playApp({ template, framework, variant, lint: variants, review, freezes, picture }, _, report) {
  const problems = variants ? lint(variants) : [];
  if (problems.length) return { problems };
  /** @type {Record<string, unknown>} */
  const found = { failure: null };
  /** @type {ReturnType<typeof appSite> | undefined} */
  let site;
  const markup = review && Buffer.byteLength(template) <= TEMPLATE_BYTES ? template : '';
  const drift = () => readAppDrift(markup, Object.keys(site?.messages.names ?? {}));
  try {
    report(drift());
    site = appSite(template, variant.data, framework, { freezes });
    const page = await openPage(site, variant.steps);
    report({ step: 0 });
    const played = await playSteps(page, variant.steps ?? [], { afterStep: (index) => void report({ step: index + 1 }) });
    found.played = played;
    if (played.failure) found.mistake = site.messages.failure?.mistake ?? mistakeIn(played.failure);
    if (picture) found.screenshot = await page.picture().catch((error) => void failureOf(error));
  } catch (error) {
    const failure = failureOf(error);
    Object.assign(found, { failure, mistake: error instanceof AppFailure ? error.mistake : mistakeIn(failure) });
  }
  const read = drift();
  const notes = site?.notes.map(({ code, message }) => ({ stage: 'hydrate', code, message })) ?? [];
  return { ...found, ...read, notes, causes: markup ? causesIn(markup, variant, read.idioms, site?.messages) : [] };
}
