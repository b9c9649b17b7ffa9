// Takes one template through the stages, and answers what the case's assertions ask. The host judges the answers.
import { Findings } from './findings.js';
import { failureOf, TEMPLATE_BYTES } from './limits.js';
import { lint } from './lint.js';
import { TEXT_READINGS } from './live-page.js';
import { ACTIONS, isLive } from './protocol.js';
import { openRealm } from './realms.js';
import { validate } from './review.js';
import { causesOf } from './syntax/causes.js';
import { withoutHidden } from './tree/parse.js';

/** @import { Dom, Request, Variant } from './protocol.js' */
/** @typedef {import('./findings.js').Report} Report */

export { review } from './review.js';

/** @param {string} template @param {Variant} variant @param {Findings} findings */
function render(template, { data }, findings) {
  findings.enter('render');
  const { html, notes } = openRealm('render')({ template, data });
  findings.html ??= html;
  findings.note('render', notes);
  return /** @type {string} */ (html);
}

/** @template T @param {() => T} make @returns {() => T} */
function once(make) {
  /** @type {T | undefined} */
  let value;
  return () => (value ??= make());
}

/**
 * Answers one variant's assertions. Only one page is open at a time, so it goes view by view.
 * @param {string} template
 * @param {Variant} variant
 * @param {string} html
 * @param {Dom} dom
 * @param {Findings} findings
 * @param {boolean} pictured
 */
async function observe(template, variant, html, dom, findings, pictured) {
  const requests = (variant.assertions ?? []).flat();
  /** @type {unknown[]} */
  const answers = [];

  /** @param {string} view @param {(request: Request, upcoming: Request[]) => Promise<unknown>} ask */
  async function answer(view, ask) {
    const upcoming = requests.filter((request) => request.view === view);
    for (const [index, request] of requests.entries()) {
      if (request.view !== view) continue;
      findings.enter(ACTIONS.has(request.kind) ? 'hydrate' : 'assertions');
      upcoming.shift();
      answers[index] = await ask(request, upcoming);
    }
  }

  const shown = once(() => (findings.openPage(), dom.show(html)));
  const markup = once(() => withoutHidden(html));
  await answer('rendered', async (request, upcoming) =>
    request.kind in TEXT_READINGS ? TEXT_READINGS[request.kind](request, markup, template) : (await shown()).read(request, upcoming));
  let live;
  if (isLive(variant)) {
    findings.enter('hydrate');
    findings.openPage();
    const page = (live = dom.page(template, variant.data));
    if (findings.variant === 0) findings.dom = page.dom;
    try {
      await page.start();
      for (const view of ['mounted', 'live']) await answer(view, (request, upcoming) => page.ask(request, upcoming));
    } finally {
      findings.note('hydrate', page.notes);
    }
  }
  findings.answers.push(answers);
  if (pictured && (requests.length || !variant.steps?.length)) findings.screenshot = (await (live ?? (await shown())).picture?.()) ?? null;
}

/** @param {string} template @param {Variant} variant @param {Dom} dom @param {Findings} findings @param {boolean} pictured */
async function play(template, variant, dom, findings, pictured) {
  if (!variant.steps?.length || !dom.play) return null;
  findings.enter('hydrate');
  /** @type {import('./protocol.js').Note[]} */
  const notes = [];
  try {
    const played = await dom.play(template, variant, pictured, notes);
    return findings.variant ? { ...played, dom: [] } : played;
  } finally {
    findings.note('hydrate', notes);
  }
}

/**
 * @param {{template: string, variants: Variant[], screenshot?: boolean}} job The case's own data first, then its hidden variants.
 * @param {Dom} dom
 * @param {Report} report
 */
export async function score(job, dom, report) {
  const { template, variants } = job;
  const problems = lint(variants);
  if (problems.length) return { problems };
  const findings = new Findings(report);
  findings.judged_by = dom.name;
  try {
    validate(template, variants[0], findings);
    // Stage by stage, so that the earliest stage to fail is the one named, whichever variant fails it.
    const rendered = variants.map((variant, index) => {
      findings.variant = index;
      return render(template, variant, findings);
    });
    dom.admit(variants);
    for (const [index, variant] of variants.entries()) {
      findings.variant = index;
      const pictured = Boolean(job.screenshot) && index === 0;
      await observe(template, variant, rendered[index], dom, findings, pictured);
      findings.played.push(await play(template, variant, dom, findings, pictured));
    }
  } catch (error) {
    findings.failure = failureOf(error);
  }
  if (Buffer.byteLength(template) <= TEMPLATE_BYTES) findings.causes = causesOf(template, variants, findings);
  return findings;
}
