// The steps of each case, as one would write them for Playwright Test. Each answer is a test, with a context of its own.
import { readFileSync } from 'node:fs';
import { expect, test } from '@playwright/test';

const { libraries, lines } = JSON.parse(readFileSync('work.json', 'utf8'));
const MODULES = ['@basenative/runtime', 'react', 'react/jsx-runtime', 'react-dom/client'];
const IMPORTS = { ...Object.fromEntries(MODULES.map((name) => [name, '/library.js'])), data: '/data.js' };

test.describe.configure({ mode: 'parallel' });
test.use({ viewport: { width: 1024, height: 768 }, launchOptions: { executablePath: process.env.CHROMIUM } });

function dataModule({ context = {}, state = {}, handlers = [], functions = {} }) {
  const recorded = (name, code) => `export const ${name} = (...args) => ((calls.${name} ??= []).push(args), (${code})(...args));`;
  return [
    Object.keys(state).length ? "import { signal } from '@basenative/runtime';" : '',
    'window.calls = {};',
    ...Object.entries(context).map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};`),
    ...Object.entries(state).map(([name, value]) => `export const ${name} = signal(${JSON.stringify(value)});`),
    ...handlers.map((name) => recorded(name, '() => {}')),
    ...Object.entries(functions).map(([name, { js }]) => recorded(name, js)),
  ].join('\n');
}

function documentOf(line) {
  const mount = "import { hydrate } from '@basenative/runtime'; import * as data from 'data'; hydrate(document.body, { ...data })";
  const head = `<!doctype html><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
  return line.case.kind === 'app' ? head + line.template : `${head}<script type="module">${mount}</script><body>${line.template}`;
}

function locate(page, selector) {
  if (typeof selector === 'string') return page.locator(selector);
  const { role, name, label, text, within, nth } = selector;
  const scope = within ? locate(page, within) : page;
  let found = role ? scope.getByRole(role, { name, exact: true }) : label ? scope.getByLabel(label) : scope.getByText(text, { exact: true });
  if (role && text) found = found.filter({ hasText: text });
  return nth === undefined ? found : found.nth(nth);
}

const ACTIONS = {
  after_click: (found) => found.first().click(),
  async after_type(found, { value }, page) {
    await found.first().press('End');
    await page.keyboard.type(String(value));
  },
  after_input: (found, { value }) => found.first().fill(String(value)),
  after_check: (found, { value }) => found.first().setChecked(value),
  after_select: (found, { value }) => found.first().selectOption(value),
  after_press: (found, { key }, page) => (found?.first() ?? page.keyboard).press(key),
  after_reload: (_, __, page) => page.reload(),
};

const OTHERS = {
  // A second at a time, since React's effects do not run while this clock does.
  async after_wait(_, { ms }, page) {
    for (let left = ms; left > 0; left -= 1000) await page.clock.runFor(Math.min(left, 1000));
  },
  selector_text: (found, { value }) => expect(found.first()).toHaveText(String(value)),
  selector_texts: (found, { values }) => expect(found).toHaveText(values.map(String), { useInnerText: true }),
  selector_count: (found, { count }) => expect(found).toHaveCount(count),
  selector_visible: (found, { value = true }) => expect(found.first()).toBeVisible({ visible: value }),
  selector_focused: (found) => expect(found.first()).toBeFocused(),
  selector_value: (found, { value }) =>
    typeof value === 'boolean' ? expect(found.first()).toBeChecked({ checked: value }) : expect(found.first()).toHaveValue(String(value)),
  selector_attribute(found, { name, value }) {
    if (value === null) return expect(found.first()).not.toHaveAttribute(name);
    return name === 'disabled' ? expect(found.first()).toBeDisabled() : expect(found.first()).toHaveAttribute(name, String(value));
  },
  async handler_called(_, { name, count, args }, page) {
    const calls = await page.evaluate((name) => window.calls[name] ?? [], name);
    if (count !== undefined) expect(calls).toHaveLength(count);
    if (args) expect(calls).toContainEqual(args);
  },
};

for (const [index, line] of lines.entries()) {
  test(`${line.case.id} ${index}`, async ({ page }) => {
    const files = { '/': documentOf(line), '/library.js': libraries[line.framework ?? 'basenative'], '/data.js': dataModule(line.case) };
    await page.route('**', (route) => {
      const { pathname } = new URL(route.request().url());
      return route.fulfill({ body: files[pathname] ?? '', contentType: `${pathname === '/' ? 'text/html' : 'text/javascript'}; charset=utf-8` });
    });
    // Only a case that waits pays for a clock.
    const waits = line.case.steps.some(({ type }) => type === 'after_wait');
    if (waits) await page.clock.install({ time: 0 }).then(() => page.clock.pauseAt(60_000));
    await page.goto('https://case.invalid/');
    for (const step of line.case.steps) {
      await (ACTIONS[step.type] ?? OTHERS[step.type])(step.selector && locate(page, step.selector), step, page);
      if (waits && step.type in ACTIONS) await page.clock.runFor(100);
    }
  });
}
