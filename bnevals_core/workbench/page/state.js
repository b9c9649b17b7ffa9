// All that the page knows, and its line to the server. The page is drawn afresh from this after every change.
import htm from 'htm';
import { h } from 'preact';

/** Only our own markup is parsed. Every value in it becomes text or an attribute. @type {(strings: TemplateStringsArray, ...values: any[]) => any} */
export const html = htm.bind(/** @type {any} */ (h));

/** @typedef {{type: string} & Record<string, any>} Step */
/** @typedef {{step: Step, about: number[], changed?: boolean, differs?: boolean, minor?: boolean, brittle?: boolean}} Fact */
/** @typedef {{passed: boolean, found?: string, problem?: string} | null} Verdict */
/** @typedef {{id: string, tier: string, kind: string, state: string, findings: number, version: string}} Row */
/** @typedef {{name: string, version: string, path: string, fixture: string | null, parts: Record<string, any>, values: Record<string, object | null>, problems: string[]}} Doc */
/** @typedef {{title: string, text: string, arm?: string, finding?: string}} Copy Another answer, shown beside the person's. */

/** What is known of the open case. It starts afresh with each. */
export const freshCase = () => ({
  /** @type {Doc | null} */
  doc: null,
  /** Which hidden variant is shown, or null for the case's own data. @type {number | null} */
  hidden: null,
  /** The action after which the page is shown, or -1 for just after loading. */
  at: -1,
  /** @type {number | null} */
  scroll: null,
  /** @type {any} */
  played: null,
  /** @type {any} */
  score: null,
  /** @type {any} */
  check: null,
  /** @type {{steps: Step[], proposed: (Step | null)[]} | null} */
  proposal: null,
  /** @type {Copy | null} */
  copy: null,
  /** The step that is being changed. @type {number | null} */
  editing: null,
  /** The element that was pointed at. @type {number | null} */
  picked: null,
  /** The elements to outline in the picture. @type {number[]} */
  outlined: [],
});

export const state = {
  /** @type {{corpus: string, tiers: string[], aim: number, types: Record<string, 'action' | 'check'>}} */
  info: { corpus: '', tiers: [], aim: 20, types: {} },
  /** @type {Record<string, Row>} */
  rows: {},
  /** @type {string[]} */
  folderProblems: [],
  isOnline: true,
  /** The open case's file. @type {string | null} */
  name: null,
  tab: 'write',
  isPointing: false,
  showsList: true,
  /** @type {{kind: string, id?: string, like?: string} | null} */
  dialog: null,
  notice: '',
  ...freshCase(),
};

let draw = () => {};
let isDue = false;

/** @param {() => void} drawing */
export function drawWith(drawing) {
  draw = drawing;
  update();
}

/** @param {Partial<typeof state>} changes */
export function update(changes = {}) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}

let noticeTimer = 0;

/** Says something for a few seconds. @param {string} notice */
export function tell(notice) {
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => update({ notice: '' }), 6000);
  update({ notice });
}

/**
 * Asks the server. What it refuses comes as `error`, with a `status` of 0 if it could not be reached.
 * @param {string} name
 * @param {object} parameters
 * @returns {Promise<any>}
 */
export async function call(name, parameters = {}) {
  try {
    const response = await fetch(name, { method: 'POST', body: JSON.stringify(parameters) });
    if (response.status === 500) return { status: 500, error: 'The workbench failed. Its terminal says why.' };
    const reply = await response.json();
    return response.ok ? reply : { ...reply, status: response.status };
  } catch {
    return { status: 0, error: 'The workbench cannot be reached.' };
  }
}

/** @param {unknown} value */
export const spelling = (value) =>
  JSON.stringify(value ?? null, (_, one) => (one && typeof one === 'object' && !Array.isArray(one) ? Object.fromEntries(Object.entries(one).sort()) : one));

/** @param {unknown} left @param {unknown} right */
export const same = (left, right) => left === right || spelling(left) === spelling(right);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Moves the focus once the page has been drawn. @param {string} selector */
export const focusSoon = (selector) => setTimeout(() => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus());
