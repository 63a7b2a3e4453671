import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readManifest } from '../../runner/export/manifest.js';
import { FileNames } from '../../runner/export/names.js';
import { parseExportJob } from '../../runner/job/export.js';
import { LocalWriter } from '../../runner/storage/local/writer.js';

const directory = mkdtempSync(join(tmpdir(), 'rowferry-manifest-test-'));
afterAll(() => rmSync(directory, { recursive: true }));

const job = parseExportJob({ source: 'postgres://localhost/shop', sourceTable: 't', fileOutput: 't.csv', directory });
const facts = { sourcedatabase: '', sourceschema: '', sourcetable: 't', user: '', runid: '' };
const names = new FileNames(job, facts, new Date());

function manifestWith(contents: string) {
  const lines = ['# rowferry parts 1 split=a source=b complete', 't_chunk_1.csv', `# contents ${contents}`, ''];
  writeFileSync(join(directory, names.manifest), lines.join('\n'));
  return readManifest(new LocalWriter(directory, 0, new AbortController()), names);
}

test("a manifest's contents are read as they were stored", async () => {
  const contents = { '=1': { filter: 'f', isWhole: false, rows: { all: 3 } }, '/NULL': { rows: { all: 0 } } };
  expect((await manifestWith(JSON.stringify(contents)))?.contents).toEqual(contents);
});

test.for(['{"=1":{"rows":', 'null', '[1]', '{"=1":{}}', '{"=1":{"rows":{"all":"3"}}}'])(
  'the damaged contents %s count as unknown, and the parts are still listed',
  async (contents) => {
    expect(await manifestWith(contents)).toEqual({ split: 'a', source: 'b', parts: ['t_chunk_1.csv'] });
  },
);
