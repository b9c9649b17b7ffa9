// The jobs of `corpus check`: first a copy of a reference answer with probes, and then, from what those saw, the rest.
import { readAnswer } from './answer.js';
import { codeMutations } from './code-mutants.js';
import { applyEdits, linesOf } from './edits.js';
import { hedgedCopy, markupMutations } from './markup-mutants.js';
import { PROBE, branchesOf, withProbes } from './probes.js';
import { denser, rewritesOf } from './rewrites.js';

/** @import {Probe} from './probes.js' */
/** @import {Span} from './scan.js' */
/** @typedef {{template: string, data: import('../realm/scope.js').Data, app: boolean}} Job */
/** @typedef {[probe: number, value: unknown][]} Sightings What the probes saw on one page of a case. */

/** Each copy is whole, so a very large answer gets an even sample of them. This counts characters. */
const TOTAL_SIZE = 3_000_000;

/** @param {Span} outer @param {Span} inner */
const holds = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;
/** In the order of the source, the outer first. @param {Span} a @param {Span} b */
const bySpan = (a, b) => a.start - b.start || b.end - a.end;

/** @param {Job} job */
function plan({ template, data, app }) {
  const answer = readAnswer(template, data, app);
  const all = [...markupMutations(answer), ...codeMutations(answer)].sort(bySpan);
  const step = Math.ceil((all.length * template.length) / TOTAL_SIZE);
  const mutations = all.filter((_, index) => index % step === 0);
  const branches = branchesOf(answer).sort(bySpan);
  /** @type {Probe[]} */
  const probes = [...branches, ...mutations.flatMap(({ watch }) => (watch ? { start: watch.start, end: watch.end, form: /** @type {const} */ ('value') } : []))];
  return { answer, mutations, branches, probes };
}

/** The answer with probes: with less white space, and in case that fails, as it is. @param {Job} job */
function probed(job) {
  const { answer, probes } = plan(job);
  const template = withProbes(answer, probes);
  return { templates: [...new Set([denser(template), template])], function: PROBE };
}

/** @param {Job & {pages: Sightings[] | null, dense?: boolean}} job Without `pages`, nothing is known of what is reached. `dense`: it passed with less white space. */
function copies(job) {
  const { template, pages } = job;
  const { answer, mutations, branches } = plan(job);
  const { positionOf } = linesOf(template);
  const seenBy = (/** @type {number} */ probe) => (pages ?? []).map((page) => page.filter(([id]) => id === probe));
  const dead = pages ? branches.filter((_, probe) => !seenBy(probe).flat().length) : [];

  let watched = branches.length;
  const known = new Set([template]);
  const broken = mutations.flatMap((mutation) => {
    const { what, watch, differs = () => true, fixes = null, start, end } = mutation;
    const probe = watch ? watched++ : branches.findLastIndex((branch) => holds(branch, mutation));
    const seen = probe < 0 ? [] : seenBy(probe);
    const first = watch && seen.flat()[0]?.[1];
    const edits = mutation.edits(first);
    const copy = edits ? applyEdits(template, edits).text : template;
    if (known.has(copy)) return [];
    known.add(copy);
    const likely = seen.flatMap((page, index) => (page.some(([, value]) => differs(value, first)) ? index : []));
    return [{ change: what, ...positionOf(start), start, end, template: copy, pages: likely, fixes }];
  });

  const unreached = dead
    .filter((branch) => branch.unreached && !dead.some((other) => other !== branch && holds(other, branch)))
    .map((branch) => {
      const { start, end } = branch;
      return { change: branch.unreached, ...positionOf(start), start, end, template: broken.find((copy) => holds(branch, copy))?.template ?? '' };
    });
  return {
    unreached,
    broken: broken.filter((copy) => !dead.some((branch) => holds(branch.whole ?? branch, copy))),
    hedged: hedgedCopy(answer) ?? null,
    rewrites: rewritesOf(template, job.app, job.dense),
  };
}

export const COPY_JOBS = { probed, copies };
