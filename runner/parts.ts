/* What the bundled runner offers. Nothing in it runs until it is asked for. */

export async function runCommand(): Promise<void> {
  const { finished } = await import('./cli/main.js');
  await finished;
}

export async function serveLane(): Promise<void> {
  const [{ serveThread }, { openLaneWriter }] = await Promise.all([
    import('./read/worker.js'),
    import('./transfer/load/lane-writer.js'),
  ]);
  serveThread(openLaneWriter);
}

/** Loads what most runs do, so that the build can store it compiled. */
export async function warmUp(): Promise<void> {
  const { loadEngine } = await import('./engines/registry.js');
  await Promise.all([import('./cli/commands.js'), import('./log/log.js'), loadEngine('postgres'), loadEngine('mysql')]);
}
