import { describe, expect, test } from 'vitest';
import { type Flags, mysql, postgres } from '../support/index.js';
import { Proxy } from '../support/proxy.js';
import { Scene } from '../support/scene.js';

/* The speed of a link may change how long a load takes, but not what it leaves in the target. */

const ROWS = 3000;
const FLAGS = { loadmode: 'Append', mapmethod: 'Name' };
const SETUP = { from: postgres, rows: ROWS, width: 50, looksLarge: true, flags: FLAGS };
const COLUMNS = 'id INT PRIMARY KEY, code INT NOT NULL, pad VARCHAR(2000)';

async function runSlowly(scene: Scene, flags: Flags = {}, side: 'source' | 'target' = 'target'): Promise<void> {
  await scene.run(0, flags, { [side]: Object.assign(await Proxy.before(scene[side]), { bytesPerSecond: 2e6 }) });
}

/** Statistics that make the table large, but leave it with one reader over a fast link however many the cores. */
async function sceneFor(to: typeof postgres, table: string): Promise<Scene> {
  const scene = await Scene.set({ ...SETUP, to, table, oldRows: 0 });
  await scene.source.run("UPDATE pg_class SET reltuples = 150000 WHERE oid = 'items'::regclass");
  return scene;
}

describe('over a slow link, rows keep the source’s order', () => {
  test.for([
    { name: 'PostgreSQL', to: postgres, counter: 'INT GENERATED ALWAYS AS IDENTITY' },
    { name: 'MariaDB', to: mysql, counter: 'INT AUTO_INCREMENT UNIQUE' },
  ])('where $name numbers them', async ({ to, counter }) => {
    const scene = await sceneFor(to, `CREATE TABLE items (${COLUMNS}, arrival ${counter})`);
    await runSlowly(scene);
    await scene.expectNewRows();
    const ranked = '(SELECT id, ROW_NUMBER() OVER (ORDER BY arrival) AS place FROM items) ranked';
    expect(await scene.target.count(`${ranked} WHERE place <> id`)).toBe(0);
  });

  test('where a trigger sees them', async () => {
    const scene = await sceneFor(postgres, `CREATE TABLE items (${COLUMNS})`);
    await scene.target.run(`CREATE TABLE seen (place SERIAL, id INT);
      CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO public.seen (id) VALUES (NEW.id); RETURN NEW; END';
      CREATE TRIGGER see BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION see()`);
    await runSlowly(scene);
    expect(await scene.target.count('seen WHERE place = id')).toBe(ROWS);
  });
});

test.for([
  { name: 'a slow target', side: 'target', flags: {} },
  { name: 'a slow source', side: 'source', flags: {} },
  { name: '--commit chunk', side: 'target', flags: { commit: 'chunk' } },
] as const)('rows that each refer to the one before arrive, with $name', async ({ side, flags }) => {
  const scene = await sceneFor(mysql, `CREATE TABLE items (${COLUMNS}, FOREIGN KEY (code) REFERENCES items (id))`);
  await scene.source.run(`TRUNCATE items;
    INSERT INTO items SELECT n, greatest(n - 1, 1), repeat('x', 50) FROM generate_series(1, ${ROWS}) n;
    UPDATE pg_class SET reltuples = 150000, relpages = pg_relation_size(oid) / 8192 WHERE oid = 'items'::regclass`);
  await runSlowly(scene, flags, side);
  await scene.expectNewRows();
});
