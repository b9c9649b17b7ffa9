// Writes the source of a starter component.

/** @type {Record<string, {signals: Record<string, string>, markup: string[]}>} Signals map to their first value. */
const FEATURES = {
  conditional: {
    signals: { open: 'false' },
    markup: [
      '<button type="button" @click="open.set(!open())">Toggle</button>',
      '<template @if="open()"><p>Open</p></template>',
      '<template @else><p>Closed</p></template>',
    ],
  },
  list: {
    signals: { items: '[]' },
    markup: [
      '<ul>',
      '  <template @for="item of items(); track item.id"><li>{{ item.label }}</li></template>',
      '  <template @empty><li>Nothing yet</li></template>',
      '</ul>',
    ],
  },
  form: {
    signals: { draft: "''", saved: "''" },
    markup: [
      '<form @submit="$event.preventDefault(); saved.set(draft())">',
      '  <label>Text <input :value="draft()" @input="draft.set($event.target.value)" /></label>',
      '  <button type="submit" :disabled="!draft()">Save</button>',
      '  <output>{{ saved() }}</output>',
      '</form>',
    ],
  },
};

export const FEATURE_NAMES = Object.keys(FEATURES);

/**
 * @param {string} name
 * @param {string[]} features Unknown ones are ignored.
 */
export function scaffold(name, features) {
  const words = name.match(/[A-Za-z0-9]+/g) ?? [];
  const title = words.map((word) => word[0].toUpperCase() + word.slice(1)).join('');
  const identifier = /^[A-Z]/.test(title) ? title : `Component${title}`;
  const chosen = FEATURE_NAMES.filter((feature) => features.includes(feature)).map((feature) => FEATURES[feature]);
  const signals = [['title', `'${identifier}'`], ...chosen.flatMap((feature) => Object.entries(feature.signals))];
  const markup = ['<h2>{{ title() }}</h2>', ...chosen.flatMap((feature) => feature.markup)];
  return [
    "import { signal } from '@basenative/runtime';",
    '',
    `export function ${identifier}() {`,
    ...signals.map(([variable, value]) => `  const ${variable} = signal(${value});`),
    '  const template = `',
    ...markup.map((line) => `    ${line}`),
    '  `;',
    `  return { template, context: { ${signals.map(([variable]) => variable).join(', ')} } };`,
    '}',
  ].join('\n');
}
