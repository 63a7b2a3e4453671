import type { Side } from '../job/index.js';
import type { Parameter, Settings } from './connection-string.js';
import { readParameters, type Rule, ruleFor } from './parameters.js';

/*
 * An engine's own clients take settings from variables and files. We do too, for what the address and the flags leave
 * open.
 */

export interface Defaults {
  /** The variable or the file. */
  origin: string;
  parameters: Parameter[];
  /** These settings belong to another host, so they are not used. A failure to connect says so. */
  passedOver?: boolean;
}

const THIS_MACHINE = /^(localhost|127\.0\.0\.1|::1|\/.*)$/i;
const OF_ONE_SERVER = /^(host(addr)?|socket|port|password|ssl.*|requiressl|channel_binding)$/;

/**
 * Whether the defaults are for another host. `named` may be a list, as in libpq. Defaults that name no host apply to
 * every host.
 */
export function namesAnother(named: string | undefined, host = 'localhost'): boolean {
  const normal = (name: string): string => (THIS_MACHINE.test(name) ? 'localhost' : name.toLowerCase());
  return !!named && normal(named) !== normal(host) && !named.split(',').some((one) => normal(one) === normal(host));
}

export const valueIn = (all: Defaults[], ...names: string[]): string | undefined =>
  all.flatMap(({ parameters }) => parameters).find(({ name }) => names.includes(name))?.value;

export const passOver = ({ origin, parameters }: Defaults): Defaults[] =>
  parameters.length > 0 ? [{ origin, parameters: [], passedOver: true }] : [];

/**
 * A job names several servers, so a port, a password or TLS settings that go with one host must not be used for
 * another.
 */
export function forHost(host: string | undefined, named: string | undefined, all: Defaults[]): Defaults[] {
  if (!namesAnother(named, host)) return all;
  return all.flatMap(({ origin, parameters }) => [
    { origin, parameters: parameters.filter(({ name }) => !OF_ONE_SERVER.test(name)) },
    ...passOver({ origin, parameters: parameters.filter(({ name }) => OF_ONE_SERVER.test(name)) }),
  ]);
}

/** `names` gives the parameter that each variable stands for. */
export function fromVariables(names: Record<string, string>): Defaults[] {
  return Object.entries(names).flatMap(([variable, name]) => {
    const value = process.env[variable];
    return value ? { origin: variable, parameters: [{ name, value, escaped: true }] } : [];
  });
}

/** Earlier defaults win over later ones. A parameter that is overridden is not validated. */
export function readDefaults(
  all: Defaults[],
  typed: Parameter[],
  rules: Rule[],
  side: Side,
): { settings: Settings; origins: Map<string, string> } {
  const taken = new Set(typed.filter(({ value }) => value).map(({ name }) => ruleFor(name, rules)));
  const origins = new Map<string, string>();
  let settings: Settings = {};
  for (const { origin, parameters } of all) {
    const open = parameters.filter(({ name }) => !taken.has(ruleFor(name, rules)));
    const read = readParameters(open, rules, side, `The ${side}'s default from ${origin}`);
    for (const { name } of open) taken.add(ruleFor(name, rules));
    const { extras = {}, ...named } = read;
    for (const setting of Object.keys({ ...extras, ...named })) if (!origins.has(setting)) origins.set(setting, origin);
    settings = { ...read, ...settings, extras: { ...read.extras, ...settings.extras } };
  }
  return { settings, origins };
}
