import { fromEwkb, isRealDate, writeDuration } from '../batch/index.js';
import { Failure } from '../errors.js';
import { fromDecimal, toDecimal } from './cast-numbers.js';
import { fromText, ZONE_LOSS } from './cast-text.js';
import { checkBinary, checkBits, checkText, requireUtf8 } from './check-bytes.js';
import { checkDecimal, checkFloat, checkInteger } from './check-numbers.js';
import { checkDate, checkTime, checkTimestamp } from './check-times.js';
import { type ColumnType, isNumber } from './column.js';
import { hasDuplicateKeys, hasEscapedNul, isJson, nestsDeeperThan } from './json-text.js';
import type { ColumnStep, Judge } from './loss.js';
import { requirePlainNumbers } from './number-spelling.js';
import { changeOffset } from './offsets.js';
import { isPlainJson } from './quick-json.js';
import { inPlace, inTurn, mapping, refusing, repairing } from './steps.js';
import { printBytes, printerFor, printHex } from './text-form.js';

const isNumeric = (type: ColumnType): boolean => isNumber(type) || type.kind === 'boolean' || type.kind === 'bits';
const isDated = (type: ColumnType): boolean => type.kind === 'date' || type.kind === 'timestamp';
const isDocument = (type: ColumnType): boolean => type.kind === 'json' || type.kind === 'array';
const takesBytes = (type: ColumnType): boolean => type.kind === 'binary' || ('holdsBytes' in type && !!type.holdsBytes);

function toText(from: ColumnType, judge: Judge): ColumnStep[] {
  if (from.kind === 'binary') return [requireUtf8(judge)];
  const print = printerFor(from);
  return print === printBytes ? [] : [mapping(judge, (input, row, output) => print(input, row, output.data))];
}

function changeZone(from: ColumnType, to: ColumnType, judge: Judge): ColumnStep[] {
  const isInstant = from.kind === 'timestamp' && from.zone === 'utc';
  const zone = to.kind === 'timestamp' ? to.zone : 'none';
  if (zone !== (isInstant ? 'none' : 'utc')) return [];
  return [
    inPlace((vector, row) => {
      if (isRealDate(vector.words[row * 2])) judge.loss('timezone', row, ZONE_LOSS[isInstant ? 'dropped' : 'gained']);
    }),
  ];
}

/** The steps that change a value's kind, or undefined when no value of the one kind is a value of the other. */
function cast(from: ColumnType, to: ColumnType, judge: Judge): ColumnStep[] | undefined {
  if (isDated(from) && isDated(to)) return [...changeZone(from, to, judge), ...changeOffset(from, to, judge)];
  if (from.kind === to.kind) return [];
  if (from.kind === 'binary' && to.kind === 'text' && to.holdsBytes) return [];
  if (from.kind === 'boolean' && to.kind === 'integer') return [];
  if (isNumeric(from) && isNumeric(to)) return [...toDecimal(from, judge), ...fromDecimal(to, judge)];
  switch (`${from.kind} ${to.kind}`) {
    case 'geometry binary':
    case 'binary geometry':
    case 'array json':
      return [];
    case 'time interval':
      return [mapping(judge, (input, row, output) => writeDuration(output.data, input.numbers[row]))];
    case 'interval time':
      return fromText(to, judge);
    case 'uuid binary':
      return [
        mapping(judge, (input, row, output) =>
          output.data.append(Buffer.from(input.bytesAt(row).toString().replaceAll('-', ''), 'hex')),
        ),
      ];
    case 'binary uuid':
      return [mapping(judge, (input, row, output) => printHex(input, row, output.data)), ...fromText(to, judge)];
  }
  const textual = [from, to].some((type) => type.kind === 'text' || isDocument(type));
  if (!textual) return undefined;
  // Files and documents have no types, so their text is only a way of writing a value, and its spelling need not be
  // kept.
  const dumped = from.kind === 'text' && from.dumped;
  const spelling = dumped || isDocument(from) ? [] : requirePlainNumbers(to, judge);
  return [...toText(from, judge), ...spelling, ...fromText(to, judge, dumped)];
}

function checkParsedJson(from: ColumnType, holdsNul: boolean, judge: Judge): ColumnStep[] {
  const fromTree = from.kind === 'json' && from.parsed;
  if (fromTree && (holdsNul || !from.holdsNul)) return [];
  return [
    inPlace((vector, row) => {
      if (isPlainJson(vector, row)) return;
      const text = vector.bytesAt(row).toString();
      if (!isJson(text)) judge.refuse(row, 'is not JSON');
      else if (!holdsNul && hasEscapedNul(text)) judge.refuse(row, 'holds \\u0000; load it into a json or text column');
      else if (hasDuplicateKeys(text)) judge.loss('coerce', row, 'repeats a key, and only the last would be kept');
    }),
  ];
}

function checkDepth(limit: number, judge: Judge): ColumnStep {
  return repairing(
    ({ bytes }, start, end) => {
      let opened = 0;
      // [ and { differ in one bit.
      for (let at = start; at < end; at++) if ((bytes[at] | 0x20) === 0x7b) opened++;
      return opened <= limit;
    },
    (value, row) => {
      if (nestsDeeperThan(value.toString(), limit))
        judge.refuse(row, `nests deeper than ${limit}; load it into a text column`);
      return value;
    },
  );
}

/** The steps that check each value against what the target's type can hold. */
function valueChecks(from: ColumnType, to: ColumnType, judge: Judge): ColumnStep[] {
  switch (to.kind) {
    case 'integer':
      return [checkInteger(to, judge)];
    case 'decimal':
      return [checkDecimal(to, judge)];
    case 'float':
      return [checkFloat(to, judge)];
    case 'text':
      return checkText(to, judge);
    case 'binary':
      return [checkBinary(to, judge)];
    case 'bits':
      return [checkBits(to, from.kind !== 'bits' && isNumeric(from), judge)];
    case 'date':
      return [checkDate(to, judge)];
    case 'timestamp':
      return [checkTimestamp(to, judge)];
    case 'time':
      return [checkTime(to, judge)];
    case 'json':
      return [
        ...(to.parsed ? checkParsedJson(from, to.holdsNul === true, judge) : []),
        ...(to.maxDepth ? [checkDepth(to.maxDepth, judge)] : []),
      ];
    case 'geometry':
      return to.flatOnly
        ? [refusing(judge, (value) => (fromEwkb(value) ? undefined : 'is not WKB in two dimensions'))]
        : [];
    default:
      return [];
  }
}

const SILENT: Judge = { loss() {}, refuse() {} };

export function canConvert(from: ColumnType, to: ColumnType): boolean {
  return cast(from, to, SILENT) !== undefined;
}

/** Converts a column's values, telling the judge of each one that cannot arrive unchanged. */
export function conversion(from: ColumnType, to: ColumnType, judge: Judge): ColumnStep {
  const verify =
    'unverified' in from && from.unverified && !(from.rawBytes && takesBytes(to)) ? [requireUtf8(judge)] : [];
  const casting = cast(from, to, judge);
  if (!casting) throw new Failure('INTERNAL_ERROR', `No ${from.kind} value converts to ${to.kind}.`);
  return inTurn([...verify, ...casting, ...valueChecks(from, to, judge)]);
}
