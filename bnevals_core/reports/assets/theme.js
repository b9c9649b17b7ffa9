// The button that switches between light and dark. Until it is pressed, the page follows the system.
import { byId, onPress } from './dom.js';

export function startTheme() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === 'dark' : prefersDark.matches);
  const showTheme = () => byId('theme').setAttribute('aria-pressed', String(isDark()));

  onPress('theme', () => {
    dataset.theme = isDark() ? 'light' : 'dark';
    showTheme();
  });
  prefersDark.addEventListener('change', showTheme);
  showTheme();
  byId('theme').hidden = false;
}
