// The observer lets time pass by an event, whose detail is so many milliseconds, or null for none.

/** In place of 0 ms: an animation has just been ended, so the frames that wait on it are due. */
export const AFTER_ANIMATION = -1;

/** The function by which a document sends the worker a text. The main world's first script hides it. */
export const BINDING = 'sendToWorker';
