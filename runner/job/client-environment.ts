import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/* The variables and files that set up the databases' own clients. A runner honours them wherever it is started. */

/** The provider for Airflow gets this pattern too, so it has to be valid in Python. */
export const CLIENT_VARIABLE =
  /^(PG(?!DATA$)[A-Z]+|MYSQL_(PWD|HOST|TCP_PORT|UNIX_PORT)|SQLCMD(SERVER|USER|PASSWORD)|CLICKHOUSE_(HOST|USER|PASSWORD)|REDISCLI_AUTH|TNS_ADMIN|ODBC(INI|SYSINI|INSTINI))$/;

/** The client variables that name a file or a folder. */
export const CLIENT_PATH_VARIABLE =
  /^(PG(PASSFILE|SERVICEFILE|SYSCONFDIR|SSL(ROOTCERT|CERT|KEY|CRL))|TNS_ADMIN|ODBCINI)$/;

export const CLIENT_HOME_FILES = ['.pgpass', '.pg_service.conf', '.postgresql', '.my.cnf'];

/** The client variables that are set. Paths are made absolute, since a task runs in its flow's folder. */
export function clientVariables(): Record<string, string> {
  const set = Object.entries(process.env).flatMap(([name, value]): [string, string][] => {
    if (!CLIENT_VARIABLE.test(name) || !value) return [];
    return [[name, CLIENT_PATH_VARIABLE.test(name) && existsSync(value) ? resolve(value) : value]];
  });
  return Object.fromEntries(set);
}

/** The client files that exist. */
export function clientFiles(): string[] {
  const named = Object.entries(clientVariables()).filter(([name]) => CLIENT_PATH_VARIABLE.test(name));
  const paths = [...named.map(([, path]) => path), ...CLIENT_HOME_FILES.map((name) => join(homedir(), name))];
  return paths.filter((path) => existsSync(path));
}

/**
 * A variable with this prefix sets nothing. It holds a secret that some setting contains, so that the runner can mask
 * it.
 */
export const SECRET_PREFIX = 'ROWFERRY_SECRET_';

/**
 * A compiled task sets this variable to say which files are lost when it ends: `all` in a container, or those at a
 * `relative` path.
 */
export const FILES_LOST = 'ROWFERRY_FILES_LOST';
