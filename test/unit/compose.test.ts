import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { tasksIn } from '../../plugin/flow/model.js';
import { secretsUsedBy } from '../../plugin/flow/references.js';
import { readFlowFile } from '../../plugin/flow/subflows.js';
import { CHECKOUT } from '../docs/manual.js';

const text = readFileSync(join(CHECKOUT, 'compose.yaml'), 'utf8');
const { services } = parse(text, { merge: true });
const secrets = Object.fromEntries(
  Object.entries<string>(services.kestra.environment)
    .filter(([name]) => name.startsWith('SECRET_'))
    .map(([name, value]) => [name.replace('SECRET_', ''), Buffer.from(value, 'base64').toString()]),
);

test('compose.yaml has the secrets that the example flows use, and no others', async () => {
  const files = readdirSync(join(CHECKOUT, 'flows')).filter((name) => name.endsWith('.yaml'));
  const flows = await Promise.all(files.map((name) => readFlowFile(join(CHECKOUT, 'flows', name))));
  expect(new Set(Object.keys(secrets))).toEqual(new Set(flows.flatMap((flow) => secretsUsedBy(tasksIn(flow)))));
});

test('each secret is what its comment says, and leads to a service with that login', () => {
  for (const [name, value] of Object.entries(secrets))
    expect(text).toContain(`# The base64 of ${value}\n      SECRET_${name}:`);
  const { MARIADB_USER, MARIADB_PASSWORD, MARIADB_DATABASE } = services.shop.environment;
  const { POSTGRES_USER, POSTGRES_PASSWORD, POSTGRES_DB } = services.warehouse.environment;
  expect(secrets).toMatchObject({
    SHOP_URL: `mysql://${MARIADB_USER}:${MARIADB_PASSWORD}@shop/${MARIADB_DATABASE}?sslmode=disable`,
    SHOP_PASSWORD: MARIADB_PASSWORD,
    WAREHOUSE_URL: `postgres://${POSTGRES_USER}:${POSTGRES_PASSWORD}@warehouse/${POSTGRES_DB}?sslmode=disable`,
    WAREHOUSE_PASSWORD: POSTGRES_PASSWORD,
  });
  expect(services).toHaveProperty(new URL(secrets.ALERT_URL).hostname);
});

test('each image that is pulled is pinned to one release', () => {
  const pulled = Object.values<{ image: string; build?: string }>(services).filter(({ build }) => !build);
  expect(pulled.map(({ image }) => image).filter((image) => !/:v?\d+\.\d+(\.\d+)?$|^rowferry:/.test(image))).toEqual(
    [],
  );
});
