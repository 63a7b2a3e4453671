import type { FileSettings } from '../job/index.js';
import type { FileFormat } from './format.js';

const FORMATS: Record<FileSettings['name'], () => Promise<{ format: FileFormat }>> = {
  csv: () => import('./csv.js'),
  jsonl: () => import('./json-lines.js'),
  parquet: () => import('./parquet/file.js'),
  xlsx: () => import('./xlsx.js'),
};

export async function loadFormat({ name }: FileSettings): Promise<FileFormat> {
  return (await FORMATS[name]()).format;
}
