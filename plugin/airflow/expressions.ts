import { DATE_FIELDS, DATE_PATTERN_PART, type Expression, mapStrings, type Template } from '../flow/expression.js';
import { parseTemplate } from '../flow/parse-template.js';
import { call, Code, python } from './python.js';

/* An expression becomes Python that reads the task's scope `c`, and calls the provider's module `rf`. */

const FILTERS = { number: 'rf.number', toJson: 'rf.to_json', urlencode: 'rf.urlencode', inJson: 'rf.in_json' };

const truth = (expression: Expression): string => call('rf.is_true', codeOf(expression)).source;

function codeOf(expression: Expression): unknown {
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'path':
      return call('c.get', expression.root, ...expression.keys.map(codeOf));
    case 'secret':
      return call('c.secret', expression.name);
    case 'compare':
      return call('rf.compare', codeOf(expression.left), expression.operator, codeOf(expression.right));
    case 'concat':
      return call('rf.text', ...expression.parts.map(codeOf));
    case 'not':
      return new Code(`(not ${truth(expression.of)})`);
    case 'and':
    case 'or':
      return new Code(`(${truth(expression.left)} ${expression.kind} ${truth(expression.right)})`);
    case 'default':
      return call(
        'rf.fallback',
        ...[expression.first, expression.otherwise].map((side) => new Code(`lambda: ${python(codeOf(side))}`)),
      );
    case 'now':
      return call('rf.now');
    case 'date': {
      const pattern = expression.pattern
        .replaceAll('%', '%%')
        .replace(DATE_PATTERN_PART, (part) => DATE_FIELDS[part] ?? (part.slice(1, -1) || "'"));
      return call('rf.date', codeOf(expression.of), pattern, expression.zone);
    }
    case 'dateAdd':
      return call('rf.date_add', codeOf(expression.of), codeOf(expression.amount), expression.unit, expression.zone);
    default:
      return call(FILTERS[expression.kind], codeOf(expression.of));
  }
}

/** A template without expressions stays text, and any other becomes a function of the scope. */
export function templateCode(written: string | Template): string | Code {
  const template = typeof written === 'string' ? parseTemplate(written) : written;
  const [first] = template;
  if (template.every((part) => typeof part === 'string')) return template.join('');
  if (template.length === 1 && typeof first !== 'string' && first.kind === 'secret')
    return call('rf.Secret', first.name);
  const parts = template.map((part) => (typeof part === 'string' ? part : codeOf(part)));
  return new Code(`lambda c: ${call('rf.text', ...parts).source}`);
}

/** Turns each string in plain data into its template's code. */
export const deepCode = (value: unknown): unknown => mapStrings(value, templateCode);
