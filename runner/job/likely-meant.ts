import { closest, distance } from 'fastest-levenshtein';
import { quoted } from '../errors.js';

/** The candidate that a mistyped word most likely stands for. */
export function likelyMeant(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0 || word.length > 200) return undefined;
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(word.toLowerCase(), lowered);
  const near = distance(word.toLowerCase(), best) <= Math.min(Math.max(word.length / 3, 2), 4);
  return near ? candidates[lowered.indexOf(best)] : undefined;
}

/** A sentence to append, or nothing. It does not quote the word, which may be part of a password. */
export function didYouMean(word: string, candidates: readonly string[]): string {
  const meant = likelyMeant(word, candidates);
  return meant ? ` Did you mean ${quoted(meant)}?` : '';
}
