// The open answer: which one the address names, the boxes that choose another, and the reader's place in it.
import { closeAnswer, forgetOpener, go, meantBy, without } from './address.js';
import { LETTERS, answerSections } from './answer.js';
import { answerAt, marksAt, nameOf, run, symbolOf, toneOf, verdictOf } from './data.js';
import { badge, byId, element, enable, onPress } from './dom.js';
import { cellsOf } from './filters.js';
import { focusCell, pageOf, sampleToOpen } from './grid.js';

/**
 * @typedef {import('./address.js').State} State
 * @typedef {import('./data.js').Place} Place
 * @typedef {import('./filters.js').Choice} Choice
 */

const PREFIXES = ['', 'vs-'];
const NO_SECOND = without(['vs-model', 'vs-arm', 'vs-sample']);

const dialog = /** @type {HTMLDialogElement} */ (byId('answer'));
const reader = byId('answer-body');
/** @type {{ places: Place[], choice: Choice } | null} */
let opened = null;

/**
 * The one or two answers that the address names, and the names in it that this run lacks.
 * @param {State} state @param {Choice} choice @returns {{ places: Place[], unknown: string[] }}
 */
export function placesIn(state, choice) {
  /** @type {string[]} */
  const unknown = [];
  /** @type {(name: string, among: string[]) => number | undefined} */
  const find = (name, among) => {
    const meant = meantBy(state[name], among);
    if (meant) return among.indexOf(meant);
    if (state[name]) unknown.push(`${name.replace('vs-', '')} ${state[name]}`);
    return undefined;
  };
  const row = find(
    'case',
    run.cases.map(({ id }) => id),
  );
  if (row === undefined) return { places: [], unknown };
  const numbers = Array.from({ length: run.samples }, (_, sample) => String(sample));
  /** @type {(prefix: string, model: number, arm: number) => Place} */
  const place = (prefix, model, arm) => {
    const cell = {
      row,
      model: find(`${prefix}model`, run.models) ?? model,
      arm: find(`${prefix}arm`, run.arms) ?? arm,
    };
    return { ...cell, sample: find(`${prefix}sample`, numbers) ?? sampleToOpen(cell, choice) };
  };
  const cells = cellsOf(row, choice);
  const isChosen = choice.matches ?? (({ arm }) => !state['only-arm'] || run.arms[arm] === state['only-arm']);
  const { model, arm } = cells.find(isChosen) ?? cells[0];
  const first = place('', model, arm);
  const places = Object.keys(NO_SECOND).some((name) => state[name])
    ? [first, place('vs-', first.model, first.arm)]
    : [first];
  // Another answer than the one that a link names would mislead.
  return { places: unknown.length ? [] : places, unknown };
}

/** @param {Place[]} places @returns {State} */
function stateOf(places) {
  const named = places.flatMap(({ model, arm, sample }, side) => [
    [`${PREFIXES[side]}model`, run.models[model]],
    [`${PREFIXES[side]}arm`, run.arms[arm]],
    [`${PREFIXES[side]}sample`, String(sample)],
  ]);
  return { case: run.cases[places[0].row].id, ...NO_SECOND, ...Object.fromEntries(named) };
}

/** The boxes for one side. When a lone answer is changed, it stays beside the new one.
 * @param {Place[]} places @param {number} side */
function pickerView(places, side) {
  const place = places[side];
  /** @type {(field: 'model' | 'arm' | 'sample', title: string, names: string[]) => HTMLElement | false} */
  const picker = (field, title, names) => {
    const options = names.map((name, value) => {
      const other = { ...place, [field]: value };
      return new Option(
        `${symbolOf(marksAt(other)[other.sample])} ${name}`,
        String(value),
        false,
        value === place[field],
      );
    });
    const select = /** @type {HTMLSelectElement} */ (
      element('select', { id: `pick-${PREFIXES[side]}${field}` }, options)
    );
    select.addEventListener('change', () => {
      const changed = { ...place, [field]: Number(select.value) };
      go(stateOf(places.length > 1 ? places.with(side, changed) : [changed, place]), 'replace');
    });
    return names.length > 1 && element('label', { class: `pick-${field}` }, element('span', {}, title), select);
  };
  const remove = element('button', { type: 'button', 'aria-label': `Hide answer ${LETTERS[side]}` }, 'Hide');
  remove.addEventListener('click', () => go(stateOf([places[1 - side]]), 'replace'));
  const pickers = [
    picker('model', 'Model', run.models),
    picker('arm', 'Arm', run.arms),
    picker(
      'sample',
      'Sample',
      marksAt(place).map((_, sample) => String(sample)),
    ),
  ];
  const group = { class: 'picker', role: 'group', 'aria-label': `Answer ${LETTERS[side]}` };
  if (places.length > 1) return element('div', group, badge(LETTERS[side], 'letter'), pickers, remove);
  return element(
    'div',
    group,
    pickers,
    pickers.some(Boolean) && element('small', {}, 'Choose another to see the two side by side.'),
  );
}

/** @param {Place[]} places */
function headingParts(places) {
  const names = places.map((place, side) => {
    const mark = marksAt(place)[place.sample];
    const letter = places.length > 1 && badge(LETTERS[side], 'letter');
    return element(
      'span',
      { class: 'which' },
      letter && ' ',
      letter,
      ` ${nameOf(place)} `,
      badge(verdictOf(mark), toneOf(mark)),
    );
  });
  return [element('span', { class: 'id' }, run.cases[places[0].row].id), ...names];
}

/** Replaces the sections, and leaves the reader as far into the same one, with the same texts unfolded.
 * @param {HTMLElement[]} sections */
function replaceKeepingPlace(sections) {
  const old = /** @type {HTMLElement[]} */ ([...reader.children]);
  const top = reader.scrollTop;
  const index = top ? old.findLastIndex((section) => section.offsetTop <= top + 1) : -1;
  const into = index < 0 ? 0 : top - old[index].offsetTop;
  const unfolded = new Set(
    [...reader.querySelectorAll('details')].filter(({ open }) => open).map(({ dataset }) => dataset.title),
  );
  reader.replaceChildren(...sections);
  for (const details of reader.querySelectorAll('details')) details.open = unfolded.has(details.dataset.title);
  // If the new answer lacks that section, the next will do.
  const keys = index < 0 ? [] : old.slice(index).map(({ dataset }) => dataset.section);
  const same = sections.find(({ dataset }) => keys.includes(dataset.section));
  if (!same) return reader.scrollTo(0, index < 0 ? 0 : top);
  const wanted = same.offsetTop + (same.dataset.section === keys[0] && into < same.offsetHeight ? into : 0);
  // A shorter answer needs room below it, or the place could not be scrolled to.
  const last = sections[sections.length - 1];
  last.style.minHeight = `${Math.max(0, wanted + reader.clientHeight - last.offsetTop)}px`;
  reader.scrollTo(0, wanted);
}

/** Opens, changes or closes the answer. @param {Place[]} places @param {Choice} choice */
export async function showAnswer(places, choice) {
  const before = opened;
  const now = (opened = places.length ? { places, choice } : null);
  if (!now) {
    dialog.close();
    reader.replaceChildren();
    // A link in a table gets the focus back by itself.
    const isLinked = document.activeElement?.matches('main a');
    if (before && !isLinked) focusCell(before.places[0]);
    return;
  }
  const answers = await Promise.all(places.map(answerAt));
  if (opened !== now) return;
  const focused = document.activeElement?.id;
  byId('answer-title').replaceChildren(...headingParts(places));
  byId('pickers').replaceChildren(...places.map((_, side) => pickerView(places, side)));
  dialog.classList.toggle('pair', places.length > 1);
  enable('previous-case', neighbour(-1) !== undefined);
  enable('next-case', neighbour(1) !== undefined);
  const stays = dialog.open && focused ? document.getElementById(focused) : null;
  if (!dialog.open) dialog.showModal();
  (stays ?? reader).focus();
  replaceKeepingPlace(answerSections(answers));
}

/** The row of the next or the previous case among those that the filters chose. @param {number} step */
function neighbour(step) {
  if (!opened) return undefined;
  const { choice, places } = opened;
  return step > 0 ? choice.rows.find((row) => row > places[0].row) : choice.rows.findLast((row) => row < places[0].row);
}

/** The answers move on to a cell that the filters chose, and a second one keeps what set it apart. @param {number} step */
function stepCase(step) {
  const row = neighbour(step);
  if (!opened || row === undefined) return;
  const { choice } = opened;
  let places = opened.places.map((place) => ({ ...place, row }));
  if (choice.matches) {
    const was = places[Math.max(0, opened.places.findIndex(choice.matches))];
    const cells = cellsOf(row, choice);
    const now = [was, ...cells.filter(({ arm }) => arm === was.arm), ...cells].find(choice.matches) ?? was;
    places = places.map((place) => {
      const model = place.model === was.model ? now.model : place.model;
      const arm = place.arm === was.arm ? now.arm : place.arm;
      const isOtherSample = place !== was && place.model === was.model && place.arm === was.arm;
      return { row, model, arm, sample: isOtherSample ? place.sample : sampleToOpen({ row, model, arm }, choice) };
    });
  }
  const page = pageOf(choice, row);
  if (page !== pageOf(choice, opened.places[0].row)) forgetOpener();
  go({ ...stateOf(places), page }, 'replace');
}

/** A copy of the open answer, since a dialog does not flow over several sheets of paper. */
export function printedAnswer() {
  if (!opened) return [];
  const sections = [...reader.children].map((section) => /** @type {HTMLElement} */ (section.cloneNode(true)));
  return [element('h2', {}, headingParts(opened.places)), element('div', { class: 'answer' }, sections)];
}

export function startDialog() {
  onPress('close', () => dialog.close());
  onPress('previous-case', () => stepCase(-1));
  onPress('next-case', () => stepCase(1));
  // The dialog's children fill it, so a press on the dialog itself is one on its backdrop.
  dialog.addEventListener('pointerdown', (event) => event.target === dialog && dialog.close());
  dialog.addEventListener('close', () => {
    if (opened && !dialog.open) closeAnswer(pageOf(opened.choice, opened.places[0].row));
  });
}
