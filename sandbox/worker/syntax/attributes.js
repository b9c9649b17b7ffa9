// Lists the attributes that a template uses.
import { startTags } from './scan.js';

/**
 * The distinct attribute names of all tags, nested templates included, in lower case as HTML reads them.
 * @param {string} template
 * @returns {string[]}
 */
export function attributeNames(template) {
  return [...new Set(startTags(template).flatMap((tag) => tag.attributes.map(({ name }) => name.toLowerCase())))];
}
