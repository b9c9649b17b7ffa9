// Plays hydration vectors in a real browser, with its own parser, selectors and serializer.
import { play } from '../../worker/page/play.js';
import { drivePage } from '../../worker/realm/page.js';

function browserPage() {
  const send = drivePage(window, (root, { template }) => (root.innerHTML = template));
  const root = document.body.lastChild;
  const page = {
    dom: [],
    notes: [],
    read: send,
    mount: (template, data) => change({ kind: 'Mount', template, data }),
    act(action) {
      const target = action.selector && [...root.querySelectorAll('*')].indexOf(root.querySelector(action.selector));
      if (target === -1) page.dom.push(root.innerHTML);
      else change({ ...action, target });
    },
  };
  function change(message) {
    page.notes.push(...send(message).notes);
    page.dom.push(root.innerHTML);
  }
  return page;
}

// The page must not navigate away.
addEventListener('submit', (event) => event.preventDefault());
addEventListener('click', (event) => event.target.closest('a[href]') && event.preventDefault());

const answers = globalThis.ROWS.map((row) => {
  const answer = play(row, browserPage());
  document.body.replaceChildren();
  return answer;
});
document.title = encodeURIComponent(JSON.stringify(answers));
