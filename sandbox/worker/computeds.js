// Which names a computed's expression reads. Engines share no syntax tree, so this goes by the text.

// Strings, members and the keys of objects are matched only so that they are passed over.
const NAME = /(["'])(?:\\.|(?!\1).)*\1|\.\s*[\w$]+|[{,]\s*[\w$]+\s*:|(?<name>[\w$]+)(?=(?<call>\s*(?:\.\s*peek\s*)?\()?)/gs;

/** @param {string} expression @returns {{name: string, called: boolean}[]} */
export const namesRead = (expression) =>
  [...expression.matchAll(NAME)].flatMap(({ groups }) => (groups?.name ? [{ name: groups.name, called: Boolean(groups.call) }] : []));

/**
 * The computeds in an order in which each comes after those that it reads, and those for which there is no such order.
 * @param {Record<string, string>} expressions
 */
export function orderComputeds(expressions) {
  /** @type {Set<string>} */
  const ordered = new Set();
  /** @type {Set<string>} */
  const circular = new Set();
  const seen = new Set();
  /** @param {string} name */
  function visit(name) {
    if (!Object.hasOwn(expressions, name) || ordered.has(name)) return;
    if (seen.has(name)) return void circular.add(name);
    seen.add(name);
    for (const read of namesRead(expressions[name])) visit(read.name);
    ordered.add(name);
  }
  Object.keys(expressions).forEach(visit);
  return { ordered, circular };
}
