// What runs beside a template, in the page's main world: the runtime, the case's names, and the tripwires.
import { hydrate } from '@basenative/runtime';
import { gap, guarded, TemplateObject, tripwire } from '../realm/guard.js';
import { makeScope } from '../realm/scope.js';

/** A template can reach the window, through any element. */
function setTripwires() {
  Object.defineProperties(window, {
    Object: { value: TemplateObject },
    Reflect: { value: Object.fromEntries(Object.getOwnPropertyNames(Reflect).map((name) => [name, tripwire(`Reflect.${name}`)])) },
    history: { get: () => gap('window.history') },
  });
  for (const name of ['open', 'write', 'writeln']) Object.assign(Document.prototype, { [name]: tripwire(`document.${name}`) });
}

/** @type {ReturnType<typeof makeScope>} */
let scope;

/** @type {Record<string, (message: any, makers: any) => unknown>} */
const MESSAGES = {
  Mount({ template, data }, makers) {
    setTripwires();
    scope = makeScope(data, makers);
    const root = document.body;
    root.innerHTML = template;
    hydrate(root, scope.names, scope.options);
  },
  SetSignal: ({ signal, value }) => void scope.names[signal].set(value),
  Rest: () => (scope.beforeAction(), scope.notes.splice(0)),
};

/** @param {(text: string) => void} send @param {(listener: () => void) => void} onRest */
export function answer(send, onRest) {
  const reply = guarded((message, makers) => (MESSAGES[message.kind] ?? scope.readings[message.kind])(message, makers));
  onRest(() => send(reply('{"kind":"Rest"}')));
  return reply;
}
