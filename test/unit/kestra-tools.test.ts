import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requireJdk, requireMaven } from '../../scripts/kestra/tools.js';
import { folderWith } from '../flows/support.js';

function jdk(version: string): string {
  const home = folderWith({ release: `JAVA_VERSION="${version}"\n` });
  mkdirSync(join(home, 'bin'));
  writeFileSync(join(home, 'bin/javac'), '');
  return home;
}

function pathWithMaven(version: string): { PATH: string } {
  const folder = folderWith({ mvn: `#!/bin/sh\necho "Apache Maven ${version}"\n` });
  chmodSync(join(folder, 'mvn'), 0o755);
  return { PATH: folder };
}

test("the plugin's build takes the first JDK that is new enough, or says what it found", () => {
  const [eight, seventeen, recent] = ['1.8.0_402', '17.0.15', '21'].map(jdk);
  expect(requireJdk([seventeen, recent])).toBe(recent);
  expect(() => requireJdk([eight, seventeen])).toThrow('needs JDK 21 or later, and the newest here is 17.');
  expect(() => requireJdk([folderWith({})])).toThrow('none was found');
});

test("the plugin's build says if Maven is missing or too old", () => {
  expect(() => requireMaven(pathWithMaven('3.10.0'))).not.toThrow();
  expect(() => requireMaven(pathWithMaven('3.5.4'))).toThrow('needs Maven 3.6.3 or later, and this one is 3.5.4.');
  expect(() => requireMaven({ PATH: folderWith({}) })).toThrow('no mvn on the PATH runs');
});
