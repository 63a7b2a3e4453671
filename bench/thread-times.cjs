// Preloaded into a run, it writes the CPU seconds of the main thread and of all threads to $HOME/threads. Linux only.
const { readFileSync, writeFileSync } = process.getBuiltinModule('node:fs');

const TICKS_PER_SECOND = 100;

function userAndSystem(path) {
  const fields = readFileSync(`${path}/stat`, 'utf8').split(') ')[1].split(' ');
  return fields.slice(11, 13).map((ticks) => ticks / TICKS_PER_SECOND);
}

if (process.getBuiltinModule('node:worker_threads').isMainThread) {
  process.on('exit', () => {
    const times = { main: userAndSystem(`/proc/self/task/${process.pid}`), all: userAndSystem('/proc/self') };
    writeFileSync(`${process.env.HOME}/threads`, JSON.stringify(times));
  });
}
