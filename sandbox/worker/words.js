/** The set of the words in a text, so that a long list of names needs no quotes. @param {string} text */
export const words = (text) => new Set(text.split(/\s+/));
