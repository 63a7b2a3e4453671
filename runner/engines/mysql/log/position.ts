import * as z from 'zod/mini';
import { checkStored } from '../../../codec/index.js';
import type { Position } from '../../api/index.js';

/** A place in the binary log. */
export interface Point {
  /** The number that ends the file's name. */
  file: number;
  offset: number;
  /** When and by which server the file was created. This tells the file from another of the same name. */
  stamp: string;
}

export interface Place {
  /** Every transaction that committed up to this point has been yielded. */
  done: Point;
  /**
   * Where reading must resume. It is before `done` while an XA transaction is prepared, because the rows precede the
   * commit.
   */
  resume: Point;
}

export function fileNumber(name: string): number {
  return Number(name.slice(name.lastIndexOf('.') + 1));
}

export function isAfter(a: Omit<Point, 'stamp'>, b: Omit<Point, 'stamp'>): boolean {
  return a.file === b.file ? a.offset > b.offset : a.file > b.file;
}

const spell = ({ file, offset, stamp }: Point): string => `${file}:${offset}/${stamp}`;

export function toPosition(done: Point, resume?: Point): Position {
  return resume ? `${spell(done)},${spell(resume)}` : spell(done);
}

const storedPosition = z.string().check(z.regex(/^\d+:\d+\/[^,]*(,\d+:\d+\/[^,]*)?$/));

export function toPlace(position: Position): Place {
  checkStored(storedPosition, position, "The pipeline's position", 'Run rowferry replicate drop, and start again.');
  const [done, resume = done] = position.split(',').map((point) => {
    const [file, offset, stamp] = point.split(/[:/]/);
    return { file: Number(file), offset: Number(offset), stamp };
  });
  return { done, resume };
}
