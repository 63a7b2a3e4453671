import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { folderWith } from '../flows/support.js';
import { type Database, type Run, type Running, startRowferry } from '../support/index.js';
import { type Call, CHECKOUT, pageOf } from './manual.js';

/** Any such word must have been replaced, or the run would look for a server that is not the tests' own. */
const ADDRESS = /:\/\/|^(db|ch)\d\b/;

/** The calls of rowferry under one heading, which a test makes one by one, in a folder with the page's files. */
export class Example {
  readonly folder: string;
  /** What takes the place of a whole argument or variable. */
  readonly standIns = new Map<string, string>();
  readonly #databases = new Map<string, Database>();

  constructor(
    readonly section: string,
    readonly calls: Call[],
    /** Makes a database for a URL in the manual. Undefined for any other word. */
    private readonly make: (url: string) => Promise<Database> | undefined,
  ) {
    this.folder = folderWith(pageOf(section).files);
    symlinkSync(join(CHECKOUT, 'flows'), this.path('flows'));
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, content: string): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  /** The database behind a URL of the manual's. */
  async database(url: string, sql?: string): Promise<Database> {
    const database = this.#databases.get(url) ?? (await this.make(url));
    if (!database) throw new Error(`${this.section} has the address ${url}, for which the tests have no server.`);
    this.#databases.set(url, database);
    if (sql) await database.run(sql);
    return database;
  }

  async #mapped(word: string): Promise<string> {
    return this.standIns.get(word) ?? (ADDRESS.test(word) ? (await this.database(word)).url : word);
  }

  async start(more: Record<string, string> = {}): Promise<Running> {
    const call = this.calls.shift();
    if (!call) throw new Error(`${this.section} has no further command.`);
    const [args, env] = [[] as string[], { ...more }];
    for (const word of call.args) args.push(await this.#mapped(word));
    for (const [name, value] of Object.entries(call.env)) env[name] = await this.#mapped(value);
    return startRowferry(args, { env, cwd: this.folder });
  }

  async next(code = 0, env?: Record<string, string>): Promise<Run> {
    return (await (await this.start(env)).done).expectExit(code);
  }

  /** Passes over a call that needs an absent server, and which has this word to show it. */
  skip(word: string): void {
    expect(this.calls.shift()?.args).toContain(word);
  }
}
