// Some work takes tasks of the browser's own, which virtual time knows nothing of: an import(), a message, a response's body.
const { scheduler } = /** @type {any} */ (window);
const postTask = scheduler.postTask.bind(scheduler);

/** Calls back once the browser has no other task left. @param {(value?: unknown) => void} callback */
export const afterRealTasks = (callback) => void postTask(callback, { __proto__: null, priority: 'background' });
