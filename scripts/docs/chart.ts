/* Draws the README's chart from the tables of the benchmark page, so that the two cannot differ. */

const HEADING = 'Beside every peer';
/** Each panel shows the row for one of these loads, in the table under that heading. */
const PANELS = [
  'A reload with grants, an identity and indexes',
  'A reload over a distant link, 1% changed',
  'A first load over a distant link',
  'CSV into a new table',
  'MariaDB to PostgreSQL',
  'PostgreSQL to PostgreSQL',
];

const PANEL_WIDTH = 480;
const NAME_WIDTH = 160;
const LONGEST_BAR = 200;
const LINE = 20;
const COLOURS = { ours: '#0b7285', others: '#adb5bd', text: '#212529', page: '#ffffff' };

interface Bar {
  name: string;
  seconds: number;
  label: string;
}

const cellsOf = (line: string): string[] =>
  line
    .split(/(?<!\\)\|/)
    .slice(1, -1)
    .map((cell) => cell.replaceAll('\\|', '|').trim());

function readPanel(page: string, load: string): { title: string; bars: Bar[] } {
  const section = page.split(/^#+ /m).find((text) => text.startsWith(`${HEADING}\n`)) ?? '';
  const [names, ...lines] = section
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .map(cellsOf);
  const cells = lines.find(([first]) => first === load);
  if (!cells) throw new Error(`docs/benchmarks.md needs a line for "${load}" in a table under "${HEADING}"`);
  const bars = cells.flatMap((cell, i) => {
    const [, over, time] = /(Over )?([\d.]+) s\b/.exec(cell) ?? [];
    const seconds = Number(time);
    return time ? { name: names[i], seconds, label: over ? `over ${time} s` : `${seconds.toFixed(1)} s` } : [];
  });
  return {
    title: `${load}, ${cells[1]} rows`,
    bars: bars.sort((a, b) => a.seconds - b.seconds),
  };
}

function drawPanel(title: string, bars: Bar[]): string[] {
  const longest = Math.max(...bars.map(({ seconds }) => seconds));
  const shapes = bars.flatMap(({ name, seconds, label }, i) => {
    const y = (i + 1) * LINE + 4;
    const width = Math.round((LONGEST_BAR * seconds) / longest);
    return [
      `<text x="${NAME_WIDTH - 8}" y="${y}" text-anchor="end">${name}</text>`,
      `<rect x="${NAME_WIDTH}" y="${y - 12}" width="${width}" height="15" fill="${COLOURS[name === 'rowferry' ? 'ours' : 'others']}"/>`,
      `<text x="${NAME_WIDTH + width + 6}" y="${y}">${label}</text>`,
    ];
  });
  return [`<text font-weight="bold">${title}</text>`, ...shapes];
}

export function speedChart(page: string): string {
  const panels = PANELS.map((panel) => readPanel(page, panel));
  const groups: string[] = [];
  let top = LINE * 1.5;
  for (let first = 0; first < panels.length; first += 2) {
    const pair = panels.slice(first, first + 2);
    for (const [i, { title, bars }] of pair.entries())
      groups.push(`<g transform="translate(${LINE + i * PANEL_WIDTH} ${top})">`, ...drawPanel(title, bars), '</g>');
    top += (Math.max(...pair.map(({ bars }) => bars.length)) + 2) * LINE;
  }
  const size = `width="${2 * PANEL_WIDTH + LINE}" height="${top - LINE}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="${COLOURS.text}">`,
    `<rect ${size} fill="${COLOURS.page}"/>`,
    ...groups,
    '</svg>\n',
  ].join('\n');
}
