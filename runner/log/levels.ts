/** Programs read their results from the `summary` level, so it passes every threshold. It is printed as information. */
export const LEVELS = { verbose: 10, debug: 20, information: 30, warning: 40, error: 50, summary: 60 };

export type LogLevel = keyof typeof LEVELS;
