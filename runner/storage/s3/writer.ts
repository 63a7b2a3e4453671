import { createHash } from 'node:crypto';
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { Failure } from '../../errors.js';
import type { StorageSettings } from '../entry.js';
import { inTargetFile } from '../subjects.js';
import type { PendingFile, StorageWriter } from '../writer.js';
import { s3Client, s3Failure, splitS3Url, statusOf } from './client.js';

const MOST_PARTS = 10_000;
const FIRST_PART_BYTES = 8 * 1024 * 1024;
const PARTS_IN_FLIGHT = 2;
const ABORT_MS = 3000;

interface Upload {
  Bucket: string;
  Key: string;
  UploadId: string | undefined;
}

/**
 * S3 allows 10,000 parts to an upload, so the part size grows by 8 MiB after every thousand parts. An object can then
 * reach 440 GiB. The last part may be short or empty.
 */
async function* inParts(pieces: AsyncIterable<Uint8Array> | Uint8Array[], url: string): AsyncIterable<Buffer> {
  let part = Buffer.allocUnsafe(FIRST_PART_BYTES);
  let filled = 0;
  let count = 1;
  for await (const bytes of pieces) {
    for (let at = 0; at < bytes.length;) {
      if (filled === part.length) {
        yield part;
        if (count === MOST_PARTS)
          throw new Failure(
            'LIMIT_EXCEEDED',
            'The file is too large for one S3 object. Split it, with a --method and --merge false.',
            inTargetFile(url),
          );
        part = Buffer.allocUnsafe(FIRST_PART_BYTES * (1 + Math.floor(count++ / 1000)));
        filled = 0;
      }
      const taken = bytes.subarray(at, at + part.length - filled);
      part.set(taken, filled);
      filled += taken.length;
      at += taken.length;
    }
  }
  yield part.subarray(0, filled);
}

/**
 * S3 shows a multipart upload only once it is completed, so every file is written as one. S3 has no locks, and it keeps
 * the parts of a killed run until the bucket's lifecycle rule drops them.
 */
export class S3Writer implements StorageWriter {
  readonly #client: S3Client;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #unfinished = new Set<Upload>();

  constructor(
    url: string,
    settings: StorageSettings,
    private readonly run: AbortController,
  ) {
    const { bucket, key } = splitS3Url(url);
    this.#client = s3Client(settings);
    this.#bucket = bucket;
    this.#prefix = key.replace(/([^/])\/*$/, '$1/');
  }

  locate(name: string): string {
    return `s3://${this.#bucket}/${this.#prefix}${name}`;
  }

  namesOf(path: string): Promise<string[]> {
    const root = this.locate('');
    const url = path.replace(/^s3:/i, 's3:');
    return Promise.resolve(url.startsWith(root) ? [url.slice(root.length)] : []);
  }

  #object(name: string): Upload {
    return { Bucket: this.#bucket, Key: this.#prefix + name, UploadId: undefined };
  }

  #explaining<T>(name: string, request: Promise<T>): Promise<T> {
    return request.catch((error: unknown) => Promise.reject(s3Failure(error, 'write', this.locate(name))));
  }

  create(name: string): PendingFile {
    const upload = this.#object(name);
    const stopping = { abortSignal: this.run.signal };
    const parts: Promise<CompletedPart>[] = [];
    const send = async (Body: Buffer, PartNumber: number): Promise<CompletedPart> => {
      const ContentMD5 = createHash('md5').update(Body).digest('base64');
      const { ETag } = await this.#explaining(
        name,
        this.#client.send(new UploadPartCommand({ ...upload, PartNumber, Body, ContentMD5 }), stopping),
      );
      return { ETag, PartNumber };
    };
    return {
      fill: async (pieces) => {
        upload.UploadId = (
          await this.#explaining(name, this.#client.send(new CreateMultipartUploadCommand(upload), stopping))
        ).UploadId;
        this.#unfinished.add(upload);
        for await (const part of inParts(pieces, this.locate(name))) {
          const sending = send(part, parts.length + 1);
          parts.push(sending);
          sending.catch((error: unknown) => this.run.abort(error));
          await parts.at(-1 - PARTS_IN_FLIGHT);
        }
        await Promise.all(parts);
      },
      publish: async () => {
        const MultipartUpload = { Parts: await Promise.all(parts) };
        await this.#explaining(
          name,
          this.#client.send(new CompleteMultipartUploadCommand({ ...upload, MultipartUpload })),
        );
        this.#unfinished.delete(upload);
      },
    };
  }

  /** S3 answers 403 in place of 404 to an account that may not list the bucket, so both count as absent. */
  has(name: string): Promise<boolean> {
    const asking = this.#client.send(new HeadObjectCommand(this.#object(name)), { abortSignal: this.run.signal }).then(
      () => true,
      (error: Error) => ([403, 404].includes(statusOf(error) ?? 0) ? false : Promise.reject(error)),
    );
    return this.#explaining(name, asking);
  }

  readText(name: string): Promise<string | undefined> {
    const reading = this.#client.send(new GetObjectCommand(this.#object(name)), { abortSignal: this.run.signal }).then(
      ({ Body }) => Body?.transformToString(),
      (error: Error) => (['NoSuchKey', 'AccessDenied'].includes(error.name) ? undefined : Promise.reject(error)),
    );
    return this.#explaining(name, reading);
  }

  async remove(name: string): Promise<void> {
    await this.#explaining(name, this.#client.send(new DeleteObjectCommand(this.#object(name))));
  }

  async close(): Promise<void> {
    const abortSignal = AbortSignal.timeout(ABORT_MS);
    await Promise.allSettled(
      [...this.#unfinished].map((upload) =>
        this.#client.send(new AbortMultipartUploadCommand(upload), { abortSignal }),
      ),
    );
    this.#client.destroy();
  }
}
