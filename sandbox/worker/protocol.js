// The types that the worker's modules share. docs/worker-protocol.md says what they mean to the host.

/** @typedef {{role?: string, name?: string, label?: string, text?: string, within?: Selector, nth?: number}} Locator */
/** @typedef {string | Locator} Selector */
/** @typedef {{kind: string, view?: string, selector?: Selector | null} & Record<string, any>} Request */
/** @typedef {{data: import('./realm/scope.js').Data, assertions?: Request[][], steps?: Request[][]}} Variant */
/** @typedef {{reason: string, detail: string}} Obstacle Why an action could not be done. */
/** @typedef {import('./tree/snapshot.js').Snapshot} Snapshot */
/** @typedef {import('./realm/scope.js').Note} Note */
/** @typedef {{snapshot: Snapshot[], obstacle?: Obstacle | null}} Change The page after a mount or an action. */

/**
 * How a variant's steps went. They end at an obstacle, a failure or an unwanted `Digest`; whether a reading is right is for the host to say.
 * @typedef {object} Played
 * @property {unknown[][]} answers For each step that was finished, the answers to its requests.
 * @property {string | null} failure What ended the page in the step after those.
 * @property {string[]} dom innerHTML after loading and after each action.
 * @property {(string | null)[]} pictures If asked for, the page as each step left it.
 */

/**
 * What a subclass of `LivePage` adds.
 * @typedef {object} Page
 * @property {(upcoming: Request[]) => Promise<Change>} open
 * @property {(request: Request, upcoming: Request[]) => Promise<unknown>} read
 * @property {(request: Request, upcoming: Request[]) => Promise<Change>} act
 */

/** @typedef {{picture?: () => Promise<string>}} Pictured */

/**
 * What opens pages: the shim or Chromium. Opening a page ends the one before it.
 * @typedef {object} Dom
 * @property {'shim' | 'browser'} name
 * @property {(variants: Variant[]) => void} admit Throws `NeedsBrowser` if the case is beyond it.
 * @property {(html: string) => Promise<Pick<Page, 'read'> & Pictured>} show
 * @property {(template: string, data: Variant['data']) => import('./live-page.js').LivePage & Pictured} page Its `start` mounts the template.
 * @property {(template: string, variant: Variant, pictures: boolean, notes: Note[]) => Promise<Played>} [play] Adds the runtime's notes to `notes`.
 * @property {() => Promise<void>} [clear] Ends the page that is open.
 */

export const ACTIONS = new Set(['SetSignal', 'Wait', 'Reload', 'Click', 'Input', 'Submit', 'Type', 'Press', 'Focus', 'Blur', 'Check', 'Choose']);
/** Answered by the names that the template sees, and not by its DOM. */
export const SCOPE_READINGS = new Set(['ReadSignal', 'ReadCalls', 'CountIdleCalls']);

/** Whether a variant is mounted for its assertions, and not only rendered. Steps have a page of their own. @param {Variant} variant */
export const isLive = ({ data, assertions = [], steps = [] }) =>
  Boolean(data.state && !steps.length) || assertions.flat().some(({ view }) => view !== 'rendered');
