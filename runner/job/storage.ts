import type * as z from 'zod/mini';
import { text } from './fields.js';

/*
 * The part of each remote storage that belongs to the command line: the scheme of its addresses, and its flags. Flows
 * are checked without the runner, so these cannot live in the storage registry, which must have an entry for each scheme.
 */

const STORAGE_SCHEMES = ['s3'] as const;

export const storageShape = {
  s3Endpoint: text({ value: 'url', about: 'the address of an S3 store other than AWS' }),
  cloudProfile: text({ value: 'name', about: 'the AWS profile to take credentials from' }),
};

export type StorageScheme = (typeof STORAGE_SCHEMES)[number];

export type StorageFlags = z.output<z.ZodMiniObject<typeof storageShape>>;

/** The schemes as messages and help list them. */
export const STORAGE_URLS = STORAGE_SCHEMES.map((scheme) => `${scheme}://`).join(' or ');

export function storageSchemeOf(address: string): StorageScheme | undefined {
  return STORAGE_SCHEMES.find((scheme) => address.toLowerCase().startsWith(`${scheme}://`));
}

export const isStorageUrl = (address: string): boolean => storageSchemeOf(address) !== undefined;

export function storageFlagsOf(job: StorageFlags): StorageFlags {
  const properties = Object.keys(storageShape) as (keyof StorageFlags)[];
  return Object.fromEntries(properties.map((property) => [property, job[property]]));
}
