import { execFileSync } from 'node:child_process';
import { createWriteStream, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { expect, test } from 'vitest';
import { ZipFile } from 'yazl';
import { versionProblems } from '../scripts/release/versions.js';
import { folderWith } from './flows/support.js';

async function writeZip(path: string, name: string, text: string): Promise<void> {
  const zip = new ZipFile();
  zip.addBuffer(Buffer.from(text), name);
  zip.end();
  await pipeline(zip.outputStream, createWriteStream(path));
}

test('a release is refused unless each of its parts has the version of the tag', async () => {
  const manifest = JSON.stringify({ version: '1.2.3' });
  const project = folderWith({
    'package.json': manifest,
    'package-lock.json': manifest,
    'CHANGELOG.md': '# Changelog\n\n## 1.2.3\n',
  });
  const at = (name: string) => join(project, name);
  for (const folder of ['build', 'package']) mkdirSync(at(folder));
  writeFileSync(at('package/package.json'), manifest);
  execFileSync('tar', ['-czf', 'build/a.tgz', 'package'], { cwd: project });
  await writeZip(at('build/a.jar'), 'META-INF/MANIFEST.MF', 'Manifest-Version: 1.0\r\nX-Kestra-Version: 1.2.3\r\n');
  await writeZip(at('build/a.whl'), 'a.dist-info/METADATA', 'Metadata-Version: 2.4\nVersion: 1.2.3\n');
  expect(versionProblems(project, 'v1.2.3')).toEqual([]);
  expect(versionProblems(project, 'v1.2.4')).toEqual(
    Array(6).fill(expect.stringContaining('has 1.2.3, but the tag is v1.2.4')),
  );

  writeFileSync(at('CHANGELOG.md'), '## Unreleased\n\n## 1.2.3\n');
  rmSync(at('build/a.whl'));
  expect(versionProblems(project, 'v1.2.3')).toEqual([
    expect.stringContaining('has Unreleased'),
    expect.stringContaining('0 .whl files'),
  ]);
});
