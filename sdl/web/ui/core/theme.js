// Light or dark: as the system has it, unless the user has chosen the other.

const THEME = "sdl.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

export function switchTheme() {
  if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, systemIsDark.matches ? "light" : "dark");
  applyTheme();
}
