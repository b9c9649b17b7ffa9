// Takes one template through the stages, and answers what the case's assertions ask. The host judges the answers.
import { validateTemplate } from '@basenative/validate';
import { checkTemplateSize, Failure } from './limits.js';
import { lint, namesOf } from './lint.js';
import { LivePage, renderedView } from './page/views.js';
import { openRealm } from './realms.js';
import { attributeNames } from './syntax/attributes.js';
import { findDrift } from './syntax/drift.js';
import { overrule } from './syntax/false-alarms.js';

/** @typedef {{kind: string, view: string, pattern?: string, flags?: string, selector?: string}} Request */
/** @typedef {{data: import('./realm/scope.js').Data, assertions: Request[][]}} Variant */
/** @typedef {(progress: object) => void} Report */

const MAX_DIAGNOSTICS = 200;
const ACTIONS = new Set(['SetSignal', 'Click', 'Input', 'Submit']);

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
  diagnostics = [];
  /** @type {{stage: string, code: string, message: string}[]} */
  notes = [];
  /** @type {string | null} */
  html = null;
  /** @type {string[]} */
  dom = [];
  /** For each variant, the answers to its requests. @type {unknown[][]} */
  answers = [];
  #report;

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
  }

  /** @param {string} stage */
  enter(stage) {
    this.stage = stage;
    this.#report({ stage, variant: this.variant, drift: this.drift, diagnostics: this.diagnostics });
  }

  /** @param {string} stage @param {import('./realm/scope.js').Note[]} notes */
  note(stage, notes) {
    for (const { code, message } of notes) {
      const known = this.notes.some((note) => note.stage === stage && note.code === code && note.message === message);
      if (!known && this.notes.length < MAX_DIAGNOSTICS) this.notes.push({ stage, code, message });
    }
  }
}

/** @param {string} template @param {Variant} variant @param {Findings} findings */
function validate(template, { data }, findings) {
  findings.enter('validate');
  checkTemplateSize(template);
  const context = namesOf(data);
  const names = Object.keys(context);
  findings.drift = findDrift(template, names);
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
  return renderedView(html);
}

/**
 * @param {string} template
 * @param {Variant} variant
 * @param {import('./page/views.js').View} rendered
 * @param {Findings} findings
 */
function observe(template, { data, assertions }, rendered, findings) {
  const requests = assertions.flat();
  const live = data.state || requests.some(({ view }) => view !== 'rendered') ? new LivePage() : undefined;
  if (live && findings.variant === 0) findings.dom = live.dom;

  /** @param {Request} request */
  function answer(request) {
    const { kind, pattern = '', flags, selector = '' } = request;
    findings.enter(ACTIONS.has(kind) ? 'hydrate' : 'assertions');
    const view = !live || request.view === 'rendered' ? rendered : request.view === 'mounted' ? live.mounted : live.current;
    if (kind === 'Markup') return view.markup();
    if (kind === 'Search') return new RegExp(pattern, flags).exec(view.markup())?.[0] ?? null;
    if (kind === 'Select') return view.page().describe(selector);
    if (kind === 'AttributeNames') return attributeNames(template);
    return ACTIONS.has(kind) ? live?.act(request) : live?.read(request);
  }

  try {
    if (live) findings.enter('hydrate');
    live?.mount(template, data);
    findings.answers.push(requests.map(answer));
  } finally {
    findings.note('hydrate', live?.notes ?? []);
  }
}

/**
 * @param {{template: string, variants: Variant[]}} job The case's own data first, then its hidden variants.
 * @param {Report} report
 */
export function score({ template, variants }, report) {
  const problems = lint(variants);
  if (problems.length) return { problems };
  const findings = new Findings(report);
  try {
    validate(template, variants[0], findings);
    // Stage by stage, so that the earliest stage to fail is the one named, whichever variant fails it.
    const rendered = variants.map((variant, index) => {
      findings.variant = index;
      return render(template, variant, findings);
    });
    variants.forEach((variant, index) => {
      findings.variant = index;
      observe(template, variant, rendered[index], findings);
    });
  } catch (error) {
    if (error instanceof RangeError) findings.failure = `it is too large or too deeply nested (${error.message})`;
    else if (error instanceof Failure) findings.failure = error.message;
    else throw error;
  }
  return findings;
}
