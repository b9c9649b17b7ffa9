// The realm that mounts one template in happy-dom and then takes actions on it.
import './globals.js';
import { guarded } from './guard.js';
import { window } from './window.js';
import { mount } from './mount.js';
import { drivePage } from './page.js';

export const answer = guarded(drivePage(window, (root, { tree }) => mount(root, tree)));
