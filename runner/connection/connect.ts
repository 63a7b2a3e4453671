import { connectFailure, type ConnectProblem } from './connect-failure.js';
import type { Endpoint } from './endpoint.js';

const CONNECT_TIMEOUT_MS = 15_000;

export interface Attempt<Client> {
  connected: Promise<Client>;
  cancel(): void;
}

export interface Connector<Client> {
  attempt(endpoint: Endpoint, encrypted: boolean): Attempt<Client>;
  /** Undefined when the error did not come from the server. */
  classify(error: unknown): ConnectProblem | undefined;
  /** Advice for the user, if the engine has better than the general advice. */
  advise?(error: unknown, endpoint: Endpoint): string | undefined;
}

/** The server did not finish the login in time. */
export class ConnectTimeout extends Error {}

async function attemptWithin<Client>(attempt: Attempt<Client>, ms: number, signal: AbortSignal): Promise<Client> {
  let giveUp!: (reason: unknown) => void;
  const gaveUp = new Promise<never>((_, reject) => (giveUp = reject));
  const timer = setTimeout(() => giveUp(new ConnectTimeout(`no answer within ${ms / 1000} s`)), ms);
  const onAbort = (): void => giveUp(signal.reason);
  signal.addEventListener('abort', onAbort);
  try {
    return await Promise.race([attempt.connected, gaveUp]);
  } catch (error) {
    attempt.cancel();
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
  }
}

export function connectTimeoutOf({ stallMs }: Endpoint): number {
  return Math.min(CONNECT_TIMEOUT_MS, Math.max(stallMs, 2000));
}

export async function connect<Client>(
  connector: Connector<Client>,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<Client> {
  const { mode } = endpoint.tls;
  const timeout = connectTimeoutOf(endpoint);
  const attempt = (encrypted: boolean): Promise<Client> => {
    signal.throwIfAborted();
    return attemptWithin(connector.attempt(endpoint, encrypted), timeout, signal);
  };
  try {
    return await attempt(mode !== 'off').catch((error: unknown) => {
      if (mode === 'offered' && connector.classify(error) === 'no-tls') return attempt(false);
      throw error;
    });
  } catch (error) {
    signal.throwIfAborted();
    throw connectFailure(error, connector.classify(error), endpoint, connector.advise?.(error, endpoint));
  }
}
