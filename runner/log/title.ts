/** Other users of the machine can list a process's arguments. If any of `args` has been masked, they replace the real ones. */
export function showAsCommandLine(args: string[]): void {
  const typed = process.argv.slice(2);
  if (args.some((arg, i) => arg !== typed[i])) process.title = ['rowferry', ...args].join(' ');
}
