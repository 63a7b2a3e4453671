import {
  type ColumnStep,
  dropOutOfRange,
  inPlace,
  type Judge,
  mapping,
  refusing,
  type TimestampType,
} from '../../types/index.js';
import { writeCount } from './layout.js';
import type { Shape } from './shape.js';
import { CLOCKS, lastNanosOf, type Parsed, parseInterval, parseZonedTime } from './times.js';
import { neutralType } from './types.js';

function parsing(parse: (text: string) => Parsed | undefined, objection: string, judge: Judge): ColumnStep {
  return mapping(judge, (input, row, output) => {
    const parsed = parse(input.bytesAt(row).toString('latin1'));
    if (!parsed) return objection;
    if (!parsed.words) return dropOutOfRange(judge, output, row);
    if (parsed.rounded) judge.loss('round', row, 'has more fractional seconds than the column keeps');
    for (const word of parsed.words) writeCount(word, output.data);
  });
}

/** DuckDB does not validate a vector's memory, so this checks whatever the neutral type does not already guarantee. */
export function checkScalar(shape: Shape, judge: Judge): ColumnStep[] {
  switch (shape.id) {
    case 'INTERVAL':
      return [parsing(parseInterval, 'is not an ISO 8601 duration, such as P1DT2H', judge)];
    case 'TIME_TZ':
      return [parsing(parseZonedTime, 'is not a time with an offset, such as 12:30:00+02', judge)];
    case 'BIT':
      return [refusing(judge, (value) => (value.length > 0 ? undefined : 'has no bits, and a BIT has at least one'))];
  }
  if (!(shape.id in CLOCKS)) return [];
  const { maxDay } = neutralType(shape) as TimestampType;
  const lastNanos = lastNanosOf(CLOCKS[shape.id]);
  return [
    inPlace((vector, row) => {
      if (vector.words[row * 2] === maxDay && vector.numbers[row] > lastNanos) dropOutOfRange(judge, vector, row);
    }),
  ];
}
