// Takes one template through the stages, and answers what the case's assertions ask. The host judges the answers.
import { validateTemplate } from '@basenative/validate';
import { checkTemplateSize, Failure } from './limits.js';
import { lint, namesOf } from './lint.js';
import { LivePage } from './live-page.js';
import { ACTIONS, isLive } from './protocol.js';
import { openRealm } from './realms.js';
import { attributeNames } from './syntax/attributes.js';
import { readDrift } from './syntax/drift.js';
import { overrule } from './syntax/false-alarms.js';
import { withoutHidden } from './tree/parse.js';

/** @import { Dom, Request, Variant } from './protocol.js' */
/** @typedef {(progress: object) => void} Report */

const MAX_DIAGNOSTICS = 200;

/** What has been found so far. Each stage is reported as it starts, since a limit can end the process in it. */
class Findings {
  stage = 'validate';
  /** Which variant is under way. */
  variant = 0;
  /** @type {string | null} */
  failure = null;
  /** @type {string[]} */
  drift = [];
  /** @type {object[]} */
  idioms = [];
  /** @type {object[]} */
  diagnostics = [];
  /** @type {{stage: string, code: string, message: string}[]} */
  notes = [];
  /** @type {string | null} */
  html = null;
  /** @type {string[]} */
  dom = [];
  /** For each variant, the answers to its requests. @type {unknown[][]} */
  answers = [];
  judged_by = 'shim';
  /** @type {string | null} */
  screenshot = null;
  #report;

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
  }

  /** @param {string} stage */
  enter(stage) {
    this.stage = stage;
    const { variant, drift, idioms, diagnostics, judged_by } = this;
    this.#report({ stage, variant, drift, idioms, diagnostics, judged_by });
  }

  /** From here on, a limit may be the DOM's doing. */
  openPage() {
    this.#report({ page_opened: true });
  }

  /** @param {string} stage @param {import('./realm/scope.js').Note[]} notes */
  note(stage, notes) {
    for (const { code, message } of notes) {
      const known = this.notes.some((note) => note.stage === stage && note.code === code && note.message === message);
      if (!known && this.notes.length < MAX_DIAGNOSTICS) this.notes.push({ stage, code, message });
    }
  }
}

/** @param {string} template @param {Pick<Variant, 'data'>} variant @param {Findings} findings */
function validate(template, { data }, findings) {
  findings.enter('validate');
  checkTemplateSize(template);
  const context = namesOf(data);
  const names = Object.keys(context);
  Object.assign(findings, readDrift(template, names));
  findings.enter('validate');
  const run = (/** @type {string} */ source) => validateTemplate(source, { context }).diagnostics;
  const diagnostics = overrule(template, run(template), run, names).map(({ code, severity, span, message, overruled }) => ({
    code,
    severity,
    line: span.line,
    col: span.col,
    message: message.slice(0, 500),
    overruled,
  }));
  findings.diagnostics = diagnostics.slice(0, MAX_DIAGNOSTICS);
  const error = diagnostics.find(({ severity, overruled }) => severity === 'error' && !overruled);
  if (error) throw new Failure(`${error.code} at ${error.line}:${error.col}: ${error.message}`);
}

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
  const requests = variant.assertions.flat();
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

/** Why the template fails, if the error is its fault. @param {unknown} error */
function failureOf(error) {
  if (error instanceof RangeError) return `it is too large or too deeply nested (${error.message})`;
  if (error instanceof Failure) return error.message;
  throw error;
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

/**
 * The validate stage alone, for a model's drafts.
 * @param {{template: string, data: Variant['data']}} job
 */
export function review({ template, data }) {
  const findings = new Findings(() => {});
  try {
    validate(template, { data }, findings);
  } catch (error) {
    findings.failure = failureOf(error);
  }
  const { drift, idioms, diagnostics } = findings;
  return { drift, idioms, diagnostics };
}
