import { expect } from 'vitest';
import type { Run } from '../support/index.js';
import { pageOf } from './manual.js';

/** Durations and the times of a schedule differ from run to run. */
const withoutTimes = (message: string) => message.replace(/\d+ ?ms\b|[\d-]+T[\d:.]+Z/g, 'TIME');

/** The blocks of output under one heading. */
export const shownUnder = (section: string): string[] =>
  pageOf(section)
    .blocks.filter((block) => block.section === section && block.language === 'text')
    .map(({ text }) => text);

/** The run logged each line that the manual shows, in the same order. */
export function expectShown(run: Run, shown: string): void {
  const lines = shown.trim().split('\n').map(withoutTimes);
  const logged = run.messages.map(withoutTimes).filter((message) => lines.includes(message));
  expect(logged, run.output).toEqual(lines);
}
