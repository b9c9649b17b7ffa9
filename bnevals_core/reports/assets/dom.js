// Makes elements. Text reaches the page only through `element`, as text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} name
 * @param {Record<string, string>} attributes
 * @param {...(Child | Child[])} children Those that are empty are left out.
 */
export function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

/** @type {(words: string, tone?: string) => HTMLElement} */
export const badge = (words, tone = '') => element('span', { class: `tag ${tone}` }, words);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** Unlike `disabled`, this lets a button keep the keyboard's focus. @type {(id: string, enabled: boolean) => void} */
export const enable = (id, enabled) => byId(id).setAttribute('aria-disabled', String(!enabled));

/** Listens for presses of a button, while it is enabled. @type {(id: string, act: () => void) => void} */
export const onPress = (id, act) =>
  byId(id).addEventListener('click', () => byId(id).getAttribute('aria-disabled') === 'true' || act());
