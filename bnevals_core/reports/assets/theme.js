// The button that switches between light and dark. Until it is pressed, the page follows the system.
import { byId, onPress } from './dom.js';

const THEME_KEY = 'bn-evals-theme';

/** A browser may refuse storage, and the choice then lasts only until a reload. @param {(from: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The page works without.
  }
}

export function startTheme() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === 'dark' : prefersDark.matches);
  const showTheme = () => byId('theme').setAttribute('aria-pressed', String(isDark()));

  onPress('theme', () => {
    dataset.theme = isDark() ? 'light' : 'dark';
    withStorage((storage) => storage.setItem(THEME_KEY, String(dataset.theme)));
    showTheme();
  });
  withStorage((storage) => (dataset.theme = storage.getItem(THEME_KEY) ?? ''));
  prefersDark.addEventListener('change', showTheme);
  showTheme();
  byId('theme').hidden = false;
}
