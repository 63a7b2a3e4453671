import type { Comparison } from '../../flow/expression.js';
import { Numeral } from '../../flow/numerals.js';
import { HELPERS } from './helpers.js';
import type { Site } from './site.js';
import { joined, textOrNull, type Value } from './values.js';

/*
 * Pebble never converts between text and numbers, compares numbers as doubles, calls any ordering with null false, and on
 * 1.3 cannot order texts. Unless the types rule all that out, a comparison is made by this jq program, digit by digit.
 */

export const COMPARE = String.raw`def text: if type == "string" then . else tojson end;
def sign(a; b): if a < b then -1 elif a > b then 1 else 0 end;
def decimal:
  [if . == true then "1" elif . == false then "0" else text end | capture("\\A *(?<sign>[+-]?)(?=\\.?[0-9])(?<whole>[0-9]*)\\.?(?<fraction>[0-9]*)([eE]\\+?(?<power>-?[0-9]{1,3}))? *\\z")]
  | .[] | (.whole + .fraction | sub("\\A0+"; "")) as $digits
  | { sign: (if $digits == "" then 0 elif .sign == "-" then -1 else 1 end),
      size: [($digits | length) - (.fraction | length) + (.power // "0" | tonumber), ($digits | sub("0+\\z"; ""))] };
.[0] as $a | .[1] as $operator | .[2] as $b
| ($operator == "==" or $operator == "!=") as $equates
| ( if $a == null or $b == null then null
    elif any($a, $b; type == "number") or (($equates | not) and all($a, $b; text | test("\\A-?[0-9]+(\\.[0-9]+)?\\z"))) then
      [($a | decimal) as $x | ($b | decimal) as $y
        | if $x.sign == $y.sign then $x.sign * sign($x.size; $y.size) else $x.sign - $y.sign end][0]
    else sign($a | text; $b | text) end ) as $order
| if $equates then ($order == 0 or ($a == null and $b == null)) == ($operator == "==")
  elif $order == null then error("Cannot order these values.")
  else {"<": ($order < 0), "<=": ($order <= 0), ">": ($order > 0), ">=": ($order >= 0)}[$operator] end`;

const isSmallNumber = ({ type, isDecimal }: Value): boolean => type === 'number' && !isDecimal;

/** No number is written like this value. */
const isWord = ({ constant, type, isDate }: Value): boolean =>
  type === 'boolean' || isDate === true || (constant !== undefined && !Numeral.of(String(constant).trim()));

/** The sides as Pebble's own operator has to get them, if it can give the right answer. */
function operandsFor(operator: Comparison, sides: Value[], isVersion2: boolean): string[] | undefined {
  const asTheyAre = sides.map(({ code }) => code);
  const areTexts = sides.every(({ type }) => type === 'text');
  if (operator === '==' || operator === '!=') {
    const areAlike = areTexts || sides.every(isSmallNumber) || sides.every(({ type }) => type === 'boolean');
    if (areAlike || sides.some(({ constant }) => constant === null)) return asTheyAre;
    // Beside a number, true and false count as numbers too.
    const types = sides.map(({ type }) => type);
    if (!types.includes('text') && types.some((type) => type === 'boolean' || type === 'scalar')) return undefined;
    return sides.some(isWord) && !types.includes('any') ? sides.map(textOrNull) : undefined;
  }
  if (sides.some(({ nullable }) => nullable)) return undefined;
  return sides.every(isSmallNumber) || (isVersion2 && areTexts && sides.some(isWord)) ? asTheyAre : undefined;
}

export function comparison(operator: Comparison, sides: Value[], site: Site): Value {
  // Pebble's operators turn a missing value into an error of another kind, which `??` does not catch.
  const operands = site.beforeFallback ? undefined : operandsFor(operator, sides, site.compilation.isVersion2);
  const [a, b] = sides;
  const exact = `[${a.code}, '${operator}', ${b.code}] | jq(vars.${HELPERS}.compare) | first`;
  return { code: operands ? joined(operator, ...operands) : exact, type: 'boolean' };
}
