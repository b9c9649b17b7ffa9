// Starts the page, and keeps it in step with its address.
import { ANSWER_NAMES, FILTER_NAMES, currentState, go, without } from './address.js';
import { placesIn, printedAnswer, showAnswer, startDialog } from './dialog.js';
import { byId, counted, element } from './dom.js';
import { choose, filtersInWords, showFilters, startFilters } from './filters.js';
import { drawGrid, pageOf, printedGrid, startGrid } from './grid.js';
import { startTheme } from './theme.js';

const pageTitle = document.title;
let drawnFor = '';

/** Shows what the address says. */
function update() {
  const state = currentState();
  const chosen = choose(state);
  const { places, unknown } = placesIn(state, chosen);
  const page = places.length && chosen.rows.includes(places[0].row) ? pageOf(chosen, places[0].row) : state.page;
  showFilters(state);
  // Opening and closing an answer leave the grid alone, so it keeps its scrolling and its focus.
  const key = JSON.stringify([...FILTER_NAMES.map((name) => state[name]), page]);
  if (key !== drawnFor) drawGrid(chosen, page);
  drawnFor = key;
  const lacking = [...unknown, ...chosen.unknown];
  byId('lost').textContent = lacking.length
    ? `The link asks for what this run does not have: ${lacking.join(', ')}.`
    : '';
  byId('lost').hidden = !lacking.length;
  document.title = places.length ? `${state.case}: ${pageTitle}` : pageTitle;
  showAnswer(places, chosen);
}

/** Scrolls to the part of the page that the address is about. */
function arrive(state = currentState()) {
  const isAboutGrid = ['case', 'page', ...FILTER_NAMES].some((name) => state[name]);
  const id = state.at || (isAboutGrid && 'cases');
  const target = id ? document.getElementById(id) : null;
  target?.scrollIntoView();
  return target;
}

/** A link to a section keeps the filters, and an address with filters stays that of the grid. A link to an answer
 * leaves the reader where they are.
 * @param {MouseEvent} event */
function followLink(event) {
  const link = /** @type {Element} */ (event.target).closest('a');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const linked = currentState(link.hash);
  const isFiltered = FILTER_NAMES.some((name) => currentState()[name]);
  go(linked.at ? { ...without(ANSWER_NAMES), at: isFiltered ? '' : linked.at } : linked, 'push');
  if (linked.case) return;
  const target = arrive(linked);
  target?.setAttribute('tabindex', '-1');
  target?.focus({ preventScroll: true });
}

/** Paper gets the open answer alone, or else every chosen case. @param {boolean} isPrinting */
function preparePaper(isPrinting) {
  const answer = isPrinting ? printedAnswer() : [];
  byId('printed-answer').replaceChildren(...answer);
  byId('printed-grid').replaceChildren();
  if (!isPrinting || answer.length) return;
  const chosen = choose(currentState());
  const filters = filtersInWords();
  const scope = element(
    'p',
    { class: 'lede' },
    counted(chosen.rows.length, 'case'),
    filters && `, filtered by: ${filters}`,
    '.',
  );
  byId('printed-grid').replaceChildren(scope, ...printedGrid(chosen));
}

startTheme();
startFilters();
startGrid();
startDialog();
addEventListener('statechange', update);
addEventListener('popstate', () => {
  // An entry that we did not make was typed or pasted, and the browser has no position to restore for it.
  const isNew = history.state === null;
  history.replaceState(history.state ?? {}, '');
  update();
  if (isNew) arrive();
});
addEventListener('click', followLink);
addEventListener('beforeprint', () => preparePaper(true));
addEventListener('afterprint', () => preparePaper(false));
matchMedia('print').addEventListener('change', ({ matches }) => preparePaper(matches));
byId('waiting').hidden = true;
byId('explorer').hidden = false;
update();
arrive();
history.replaceState(history.state ?? {}, '');
