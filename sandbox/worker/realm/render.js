// The realm that renders one template on the server.
import { defineLazily } from './globals.js';
import { render } from '@basenative/server';
import { guarded } from './guard.js';
import { plain } from './plain.js';
import { makeScope } from './scope.js';

// A case's functions often copy their data with it.
defineLazily('structuredClone');

export const answer = guarded(
  /** @param {{template: string, data: import('./scope.js').Data}} message */
  ({ template, data }, makers) => {
    const { names, notes, options } = makeScope(data, makers);
    const computed = Object.keys(data.computed ?? {}).map((name) => [name, plain(names[name]())]);
    return { html: render(template, names, options), notes, computed: Object.fromEntries(computed) };
  },
);
