// The page's moving parts: the grid of cases, the answer that a cell opens, and the theme.
// Text reaches the page only through `element`, as text nodes. page_data.py writes the data.

/**
 * @typedef {{ model: string, tools: boolean }} Arm
 * @typedef {[outcome: string, ...drift: string[]]} Mark The outcome is `pass`, `error` or the stage that failed.
 * @typedef {{ id: string, tier: string, gist: string, failedByAll: boolean, marks: Mark[], index: number }} Row
 *   It has a mark for each sample in each arm.
 * @typedef {number} Ref The number of a line in `text-data`.
 * @typedef {[passed: boolean, type: Ref, expected: Ref, found: Ref, detail: Ref]} Check
 * @typedef {{ text: Ref, stop: string, recovered: boolean, calls: [name: Ref, sent: Ref, reply: Ref][] }} Turn
 * @typedef {{ template: Ref, html: Ref, dom: Ref[], diagnostics: Ref, checks: Check[] }} Score
 * @typedef {{ prompt: Ref, reason: Ref, turns: Turn[], score: Score | null }} Answer
 * @typedef {(row: Row, columns: number[]) => boolean} View
 */

const PAGE_SIZE = 50;
const SYMBOLS = { pass: '✓', fail: '✕', mixed: '◐', error: '!' };

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @type {Record<string, string[]>} */
const blocks = {};

/** The lines of a block of data, split on first use. @param {string} id */
const lines = (id) => (blocks[id] ??= (byId(id).textContent ?? '').trimEnd().split('\n'));

/** @type {(ref: Ref) => string} */
const text = (ref) => JSON.parse(lines('text-data')[ref]);

const [heading, ...rowLines] = lines('grid-data');
/** @type {{ arms: Arm[], samples: number, stages: string[] }} */
const { arms, samples, stages } = JSON.parse(heading);
/** @type {Row[]} */
const rows = rowLines.map((line, index) => ({ ...JSON.parse(line), index }));

/** @type {(row: Row, column: number) => Mark[]} */
const marksAt = (row, column) => row.marks.slice(column * samples, (column + 1) * samples);

/** @type {(model: string) => number[]} */
const columnsOf = (model) => arms.flatMap((arm, column) => (!model || arm.model === model ? [column] : []));

/** @type {(arm: Arm) => string} */
const armName = (arm) => (arm.tools ? 'with tools' : 'without tools');

/** @type {(value: string, tone?: string) => HTMLElement} */
const tag = (value, tone = '') => element('span', { class: `tag ${tone}` }, value);

/** How some marks came out, taken together. The share is NaN if none was scored. @param {Mark[]} marks */
function tally(marks) {
  const scored = marks.filter(([outcome]) => outcome !== 'error').length;
  const passed = marks.filter(([outcome]) => outcome === 'pass').length;
  /** @type {keyof SYMBOLS} */
  const tone = !scored ? 'error' : passed === scored ? 'pass' : passed ? 'mixed' : 'fail';
  const word = marks.length === 1 || !scored ? marks[0][0] : `${passed}/${scored}`;
  return { tone, word, share: passed / scored };
}

// The answer

/** @type {(title: string, ref: Ref) => HTMLElement} */
const labelled = (title, ref) => element('div', {}, element('h4', {}, title), element('pre', {}, text(ref)));

/** A heading and its contents, or nothing if there are none. @type {(title: string, parts: Node[]) => Node[]} */
const part = (title, parts) => (parts.length ? [element('h3', {}, title), ...parts] : []);

/** @type {(ref: Ref) => Node[]} */
const code = (ref) => (text(ref) ? [element('pre', {}, text(ref))] : []);

/** @param {Check} check */
function checkView([passed, type, expected, found, detail]) {
  const tone = passed ? 'pass' : 'fail';
  const evidence = text(detail)
    ? element('p', {}, text(detail))
    : element('div', { class: 'sides' }, labelled('Expected', expected), labelled('Found', found));
  const verdict = element('strong', {}, `${SYMBOLS[tone]} ${passed ? 'Passed' : 'Failed'}`);
  return element('div', { class: `check ${tone}` }, verdict, ` ${text(type)}`, evidence);
}

/** @param {Turn} turn @param {number} index */
function turnView(turn, index) {
  const view = element('div', { class: 'turn' }, element('strong', {}, `Turn ${index + 1}`), ' ');
  if (turn.stop !== 'end') view.append(tag(`stopped: ${turn.stop}`, 'bad'));
  if (turn.recovered) view.append(tag('call recovered from plain text', 'warm'));
  if (text(turn.text) || !turn.calls.length) view.append(labelled('The model wrote', turn.text));
  for (const [name, sent, reply] of turn.calls) {
    view.append(labelled(`It called ${text(name)}`, sent), labelled('The tool answered', reply));
  }
  return view;
}

/** @param {Mark} mark @param {Answer} answer */
function answerView(mark, { prompt, reason, turns, score }) {
  const [outcome, ...drift] = mark;
  const headline = { pass: 'Passed', error: 'Error: not counted' }[outcome] ?? `Failed at ${outcome}`;
  const banner = element('div', { class: `outcome ${tally([mark]).tone}` }, element('strong', {}, headline));
  banner.append(...drift.map((framework) => tag(`drift: ${framework}`, 'warm')), element('p', {}, text(reason)));
  const snapshots = score?.dom.map((ref, step) => labelled(step ? `After action ${step}` : 'After mounting', ref));
  return [
    banner,
    ...part('Template', score ? code(score.template) : []),
    ...part('Diagnostics', score ? code(score.diagnostics) : []),
    ...part('Assertions', score?.checks.map(checkView) ?? []),
    ...part('Prompt', code(prompt)),
    ...part('Conversation', turns.map(turnView)),
    ...part('Rendered HTML', score ? code(score.html) : []),
    ...part('Live DOM', snapshots ?? []),
  ];
}

const dialog = /** @type {HTMLDialogElement} */ (byId('answer'));

/** Opens the first sample that did not pass, with a button for each of the model's answers to the case.
 * @param {Row} row @param {number} column */
function openCell(row, column) {
  const { model } = arms[column];
  /** @type {Map<number, HTMLElement>} */
  const buttons = new Map();

  /** @param {number} place */
  const show = (place) => {
    const answer = JSON.parse(lines('answer-data')[row.index * row.marks.length + place]);
    byId('answer-body').replaceChildren(...answerView(row.marks[place], answer));
    byId('answer-body').scrollTop = 0;
    for (const [other, button] of buttons) button.setAttribute('aria-pressed', String(other === place));
  };

  for (const sibling of columnsOf(model)) {
    marksAt(row, sibling).forEach((mark, sample) => {
      const { tone } = tally([mark]);
      const label = `${SYMBOLS[tone]} ${armName(arms[sibling])}${samples > 1 ? `, sample ${sample}` : ''}`;
      const button = element('button', { type: 'button', class: tone }, label);
      button.addEventListener('click', () => show(sibling * samples + sample));
      buttons.set(sibling * samples + sample, button);
    });
  }
  byId('answer-title').textContent = row.id;
  byId('answer-model').textContent = `${row.tier} · ${model}`;
  byId('siblings').replaceChildren(...buttons.values());
  dialog.showModal();
  show(column * samples + Math.max(0, marksAt(row, column).findIndex(([outcome]) => outcome !== 'pass')));
}

byId('close').addEventListener('click', () => dialog.close());
// The dialog's children fill it, so a press on the dialog itself is one on its backdrop.
dialog.addEventListener('pointerdown', (event) => event.target === dialog && dialog.close());

// The grid

/** @type {(test: (mark: Mark) => boolean) => View} */
const anyMark = (test) => (row, columns) => columns.some((column) => marksAt(row, column).some(test));

/** A model's arm without tools stands just before its arm with them. @type {(sign: number) => View} */
const toolsMoved = (sign) => (row, columns) =>
  columns.some((column) => {
    if (!arms[column].tools || arms[column - 1]?.model !== arms[column].model) return false;
    return Math.sign(tally(marksAt(row, column)).share - tally(marksAt(row, column - 1)).share) === sign;
  });

/** @type {[label: string, view: View][]} */
const candidates = [
  ['Any failure', anyMark(([outcome]) => outcome !== 'pass' && outcome !== 'error')],
  ['Every model fails', (row) => row.failedByAll],
  ['Better with tools', toolsMoved(1)],
  ['Worse with tools', toolsMoved(-1)],
  ['Drift', anyMark((mark) => mark.length > 1)],
  ['Errors', anyMark(([outcome]) => outcome === 'error')],
];
for (const stage of stages) candidates.push([`Failed at ${stage}`, anyMark(([outcome]) => outcome === stage)]);
const everyColumn = columnsOf('');
/** @type {Map<string, View>} */
const views = new Map([
  ['All cases', () => true],
  ...candidates.filter(([, view]) => rows.some((row) => view(row, everyColumn))),
]);

const table = /** @type {HTMLTableElement} */ (byId('grid'));
const shown = { rows, columns: everyColumn, page: 0 };

/** @type {(column: number) => boolean} */
const startsModel = (column) => arms[column - 1]?.model !== arms[column].model;

/** @param {Row} row @param {number} column */
function cellView(row, column) {
  const { tone, word } = tally(marksAt(row, column));
  const where = `${row.id}, ${arms[column].model} ${armName(arms[column])}`;
  const label = `${where}: ${stages.includes(word) ? 'failed at ' : ''}${word}`;
  const attributes = { type: 'button', class: tone, tabindex: '-1', 'aria-label': label, 'aria-haspopup': 'dialog' };
  const button = element('button', attributes, `${SYMBOLS[tone]} ${word}`);
  button.addEventListener('click', () => openCell(row, column));
  return element('td', startsModel(column) ? { class: 'first' } : {}, button);
}

/** @param {Row} row */
function rowView(row) {
  const name = element('th', { scope: 'row' }, row.id, tag(row.tier));
  if (row.failedByAll) name.append(tag('every model fails', 'bad'));
  name.append(element('small', {}, row.gist));
  return element('tr', {}, name, ...shown.columns.map((column) => cellView(row, column)));
}

function headingView() {
  const models = shown.columns.filter(startsModel).map((column) => {
    const { model } = arms[column];
    return element('th', { scope: 'colgroup', colspan: String(columnsOf(model).length) }, model);
  });
  return [
    element('tr', {}, element('th', { scope: 'col', rowspan: '2' }, 'Case'), ...models),
    element('tr', {}, ...shown.columns.map((column) => element('th', { scope: 'col' }, armName(arms[column])))),
  ];
}

/** Only one page of rows is ever in the document, so its size does not slow the grid. @param {number} page */
function drawPage(page) {
  const total = shown.rows.length;
  const last = Math.max(0, Math.ceil(total / PAGE_SIZE) - 1);
  shown.page = Math.min(Math.max(page, 0), last);
  const start = shown.page * PAGE_SIZE;
  const visible = shown.rows.slice(start, start + PAGE_SIZE);
  table.tHead?.replaceChildren(...headingView());
  table.tBodies[0].replaceChildren(...visible.map(rowView));
  table.querySelector('button')?.setAttribute('tabindex', '0');
  byId('count').textContent = total ? `Cases ${start + 1} to ${start + visible.length} of ${total}` : 'No case matches';
  for (const [id, end] of Object.entries({ previous: 0, next: last })) {
    byId(id).hidden = last === 0;
    // Unlike `disabled`, this lets the button keep the keyboard's focus.
    byId(id).setAttribute('aria-disabled', String(shown.page === end));
  }
}

function applyFilters() {
  const search = control('search').value.trim().toLowerCase();
  const tier = control('tier').value;
  const view = /** @type {View} */ (views.get(control('show').value));
  shown.columns = columnsOf(control('model').value);
  shown.rows = rows.filter(
    (row) =>
      (!tier || row.tier === tier) && `${row.id} ${row.gist}`.toLowerCase().includes(search) && view(row, shown.columns),
  );
  drawPage(0);
}

/** The grid is one stop for Tab, and the arrow keys move within it. @param {KeyboardEvent} event */
function moveFocus(event) {
  const buttons = [...table.querySelectorAll('button')];
  const from = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
  const width = shown.columns.length;
  const across = from % width;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width, Home: -across, End: width - 1 - across };
  const step = new Map(Object.entries(steps)).get(event.key);
  if (step === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  buttons[from + step]?.focus();
}

/** @type {(id: string, values: Iterable<string>) => void} */
const offer = (id, values) => byId(id).append(...[...new Set(values)].map((value) => new Option(value, value)));

offer('show', views.keys());
offer('tier', rows.map((row) => row.tier).sort());
offer('model', arms.map((arm) => arm.model));
byId('filters').addEventListener('input', applyFilters);
byId('previous').addEventListener('click', () => drawPage(shown.page - 1));
byId('next').addEventListener('click', () => drawPage(shown.page + 1));
table.addEventListener('keydown', moveFocus);
table.addEventListener('focusin', (event) => {
  for (const button of table.querySelectorAll('button')) button.tabIndex = button === event.target ? 0 : -1;
});
applyFilters();
byId('explorer').hidden = false;

// The theme

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const { dataset } = document.documentElement;
const isDark = () => (dataset.theme ? dataset.theme === 'dark' : prefersDark.matches);
const showTheme = () => byId('theme').setAttribute('aria-pressed', String(isDark()));

byId('theme').addEventListener('click', () => {
  dataset.theme = isDark() ? 'light' : 'dark';
  showTheme();
});
prefersDark.addEventListener('change', showTheme);
showTheme();
byId('theme').hidden = false;
