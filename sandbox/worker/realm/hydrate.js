// The realm that mounts one template in happy-dom and then takes actions on it.
import './globals.js';
import { gap, guarded } from './guard.js';
import { mount } from './mount.js';
import { drivePage } from './page.js';
import { window } from './window.js';

/**
 * Does something that never throws in a browser. Short of a stack overflow, an exception is then not the template's fault.
 * @param {() => unknown} work
 */
function asBrowsersCan(work) {
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError) throw error;
    return gap(`something that browsers can do (${error})`);
  }
}

const send = drivePage(window, (root, { tree }) => asBrowsersCan(() => mount(root, tree)));

export const answer = guarded((message) =>
  ['Click', 'Submit'].includes(message.kind) ? asBrowsersCan(() => send(message)) : send(message),
);
