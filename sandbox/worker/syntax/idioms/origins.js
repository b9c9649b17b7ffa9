// The frameworks that drift names, and the idioms that more than one of them has.

/**
 * @typedef {'vue' | 'angular' | 'svelte' | 'alpine' | 'react' | 'solid' | 'lit' | 'handlebars' | 'jinja' | 'ejs'
 *   | 'other'} Framework
 */
/**
 * An idiom that adds nothing when the template already shows one of `among`, and otherwise counts as `alone`.
 * @typedef {{among: Framework[], alone: Framework}} Shared
 */
/** @typedef {Framework | Shared} Origin */
/**
 * One use of foreign syntax. `idiom` names it without the author's own words, so that equal mistakes count together.
 * @typedef {{origin: Origin, idiom: string, start: number}} Use
 */

/** @type {Shared} */
export const JSX = { among: ['solid'], alone: 'react' };
/** @type {Shared} */
export const SINGLE_BRACES = { among: ['react', 'solid', 'svelte', 'angular', 'lit'], alone: 'other' };
/** @type {Shared} */
export const DOLLAR_BRACES = { among: ['lit', 'react', 'solid', 'svelte'], alone: 'other' };
/** @type {Shared} */
export const FILTER = { among: ['jinja', 'angular', 'vue'], alone: 'other' };
/** @type {Shared} */
export const EVENT_MODIFIER = { among: ['alpine'], alone: 'vue' };
/** @type {Shared} */
export const HASH_ATTRIBUTE = { among: ['angular'], alone: 'vue' };
/** @type {Shared} */
export const COLON_DIRECTIVE = { among: ['solid'], alone: 'svelte' };
/** @type {Shared} An Angular block that holds only an interpolation looks the same. */
export const TRIPLE_BRACES = { among: ['angular'], alone: 'handlebars' };
/** @type {Shared} Go's templates have it too. */
export const BARE_ELSE = { among: ['other'], alone: 'handlebars' };
/** @type {Shared} Likewise. */
export const TRIMMED_SPACE = { among: ['other'], alone: 'jinja' };

/** @typedef {[pattern: RegExp, origin: Origin, idiom?: string]} Row */

/**
 * What the first row whose pattern matches says of a text. A row that names no idiom takes the text for its name.
 * @param {Row[]} table @param {string} text
 */
export function lookUp(table, text) {
  const row = table.find(([pattern]) => pattern.test(text));
  return row && { origin: row[1], idiom: row[2] ?? text };
}
