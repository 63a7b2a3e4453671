import { GetObjectCommand, HeadObjectCommand, paginateListObjectsV2, type S3Client } from '@aws-sdk/client-s3';
import { Failure } from '../../errors.js';
import type { StorageSettings } from '../entry.js';
import type { StorageReader, StoredFile } from '../reader.js';
import { inSourceFile } from '../subjects.js';
import { beforeWildcard, folderFailure, hasWildcard, patternOf } from '../wildcards.js';
import { s3Client, s3Failure, splitS3Url, statusOf } from './client.js';

/** Each range is a request of its own, so that no connection lies idle while the target is slow. */
const RANGE_BYTES = 8 * 1024 * 1024;

export class S3Reader implements StorageReader {
  readonly #client: S3Client;
  readonly #bucket: string;

  constructor(
    pattern: string,
    settings: StorageSettings,
    private readonly abortSignal: AbortSignal,
  ) {
    this.#bucket = splitS3Url(pattern).bucket;
    this.#client = s3Client(settings);
  }

  async list(pattern: string): Promise<StoredFile[]> {
    const [Bucket, Key] = [this.#bucket, splitS3Url(pattern).key];
    if (Key === '' || Key.endsWith('/')) throw folderFailure(pattern);
    const { abortSignal } = this;
    try {
      // An account can read one object without the right to list its bucket, so a plain key is not listed.
      if (!hasWildcard(Key)) {
        const { ContentLength, ETag } = await this.#client.send(new HeadObjectCommand({ Bucket, Key }), {
          abortSignal,
        });
        return [{ path: pattern, size: ContentLength!, version: ETag! }];
      }
      const matcher = patternOf(Key);
      const files: StoredFile[] = [];
      const pages = paginateListObjectsV2(
        { client: this.#client },
        { Bucket, Prefix: beforeWildcard(Key) },
        { abortSignal },
      );
      for await (const { Contents = [] } of pages) {
        for (const { Key: key = '', Size, ETag } of Contents) {
          if (matcher.test(key) && !key.endsWith('/'))
            files.push({ path: `s3://${Bucket}/${key}`, size: Size!, version: ETag! });
        }
      }
      return files;
    } catch (error) {
      if (statusOf(error) === 404 && !hasWildcard(Key)) return [];
      throw s3Failure(error, 'find', pattern);
    }
  }

  async *bytes({ path, size, version }: StoredFile): AsyncIterable<Uint8Array> {
    const [Bucket, Key] = [this.#bucket, splitS3Url(path).key];
    for (let at = 0; at < size; at += RANGE_BYTES) {
      const end = Math.min(at + RANGE_BYTES, size);
      let bytes: Uint8Array | undefined;
      try {
        const request = new GetObjectCommand({ Bucket, Key, IfMatch: version, Range: `bytes=${at}-${end - 1}` });
        bytes = await (
          await this.#client.send(request, { abortSignal: this.abortSignal })
        ).Body?.transformToByteArray();
      } catch (error) {
        if (statusOf(error) !== 412) throw s3Failure(error, 'read', path);
      }
      if (bytes?.length !== end - at)
        throw new Failure('SOURCE_CHANGED', `${path} changed while it was read. Run again.`, inSourceFile(path));
      yield bytes;
    }
  }

  close(): void {
    this.#client.destroy();
  }
}
