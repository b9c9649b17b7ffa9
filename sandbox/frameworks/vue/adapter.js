export const modules = ['vue'];

/** The production build that has the template compiler. */
export const builds = { vue: 'vue/dist/vue.esm-browser.prod.js' };

export const effects = ['effect', 'watch', 'watchEffect', 'watchPostEffect', 'watchSyncEffect'];

/** It catches what a handler, a watcher or a template throws, and only logs it. */
export const logsErrors = true;
