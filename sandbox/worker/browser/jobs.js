// The jobs that only a worker with a browser has.
import { playApp } from '../apps/job.js';
import { keepLibrary } from '../apps/site.js';
import { play, propose } from '../workbench/job.js';

/** @typedef {(job: any, dom: any, report: any) => unknown} Job */

/** The host sends a framework's code with the first job that needs it. @param {Job} run @returns {Job} */
const withLibrary = (run) => (job, dom, report) => {
  if (job.library) keepLibrary(job.framework, job.library);
  return run(job, dom, report);
};

export const BROWSER_JOBS = { play_app: withLibrary(playApp), workbench_play: withLibrary(play), workbench_propose: withLibrary(propose) };
