// Takes one template through the stages, and answers what the case's assertions ask. The host judges the answers.
import { Findings } from './findings.js';
import { failureOf } from './limits.js';
import { lint } from './lint.js';
import { LivePage } from './live-page.js';
import { ACTIONS, isLive } from './protocol.js';
import { openRealm } from './realms.js';
import { validate } from './review.js';
import { attributeNames } from './syntax/attributes.js';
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
 * Answers one variant's requests. Only one page is open at a time, so it goes view by view.
 * @param {{template: string, screenshot?: boolean}} job
 * @param {Variant} variant
 * @param {string} html
 * @param {Dom} dom
 * @param {Findings} findings
 */
async function observe({ template, screenshot }, variant, html, dom, findings) {
  const requests = (variant.assertions ?? []).flat();
  /** @type {unknown[]} */
  const answers = [];

  /** @param {string} view @param {() => string} markup @param {(request: Request) => Promise<unknown>} ask */
  async function answer(view, markup, ask) {
    for (const [index, request] of requests.entries()) {
      if (request.view !== view) continue;
      const { kind, pattern, flags } = request;
      findings.enter(ACTIONS.has(kind) ? 'hydrate' : 'assertions');
      if (kind === 'Markup') answers[index] = markup();
      else if (kind === 'Search') answers[index] = new RegExp(pattern, flags).exec(markup())?.[0] ?? null;
      else answers[index] = kind === 'AttributeNames' ? attributeNames(template) : await ask(request);
    }
  }

  const shown = once(() => (findings.openPage(), dom.show(html)));
  await answer('rendered', once(() => withoutHidden(html)), async (request) => (await shown()).read(request));
  if (isLive(variant)) {
    const live = new LivePage();
    if (findings.variant === 0) findings.dom = live.dom;
    try {
      findings.enter('hydrate');
      findings.openPage();
      await live.mount(dom, template, variant.data);
      for (const view of ['mounted', 'live']) await answer(view, () => live.markup(), (request) => live.ask(request));
    } finally {
      findings.note('hydrate', live.notes);
    }
  }
  findings.answers.push(answers);
  if (screenshot && findings.variant === 0 && dom.screenshot) {
    if (!isLive(variant)) await shown();
    findings.screenshot = await dom.screenshot();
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
      await observe(job, variant, rendered[index], dom, findings);
    }
  } catch (error) {
    findings.failure = failureOf(error);
  }
  return findings;
}
