// Plays a variant's steps on a page: a template's or an app's, for a score or for the workbench.
import { failureOf } from '../limits.js';
import { ACTIONS } from '../protocol.js';

/** @import { Played, Request } from '../protocol.js' */
/** @import { BrowserPage } from './page.js' */

/**
 * Only the host can tell whether a reading is right, so the steps go on until an action cannot be done or the page fails.
 * @param {BrowserPage} page
 * @param {Request[][]} steps
 * @param {{pictures?: boolean, afterStep?: (index: number, page: BrowserPage) => unknown}} options
 * @returns {Promise<Played>}
 */
export async function playSteps(page, steps, { pictures = false, afterStep } = {}) {
  /** @type {Played} */
  const played = { answers: [], failure: null, dom: page.dom, pictures: [] };
  const upcoming = steps.flat();
  try {
    for (const [index, requests] of steps.entries()) {
      const answers = [];
      for (const request of requests) {
        upcoming.shift();
        answers.push(await page.ask(request, upcoming));
      }
      played.answers.push(answers);
      const done = answers.filter((_, at) => ACTIONS.has(requests[at].kind));
      if (pictures) played.pictures.push((!done.length && played.pictures.at(-1)) || (await page.picture()));
      await afterStep?.(index, page);
      if (done.includes(false)) break;
    }
  } catch (error) {
    played.failure = failureOf(error);
    // The page may be gone.
    if (pictures) played.pictures.push(await page.picture().catch(() => null));
  }
  return played;
}
