// The validate stage: what reading a template shows, without running it.
import { validateTemplate } from '@basenative/validate';
import { Findings, MAX_DIAGNOSTICS } from './findings.js';
import { checkTemplateSize, Failure, failureOf } from './limits.js';
import { namesOf } from './lint.js';
import { readDrift } from './syntax/drift.js';
import { overrule } from './syntax/false-alarms.js';

/** @import { Variant } from './protocol.js' */

/** @param {string} template @param {Pick<Variant, 'data'>} variant @param {Findings} findings */
export function validate(template, { data }, findings) {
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
