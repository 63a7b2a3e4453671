import { S3Client } from '@aws-sdk/client-s3';
import type { ErrorCode } from '../../error-codes.js';
import { Failure, messageOf } from '../../errors.js';
import type { StorageSettings } from '../entry.js';

const CONNECT_MS = 15_000;
const WRONG_CREDENTIALS = ['InvalidAccessKeyId', 'SignatureDoesNotMatch', 'ExpiredToken', 'InvalidToken'];

export function splitS3Url(url: string): { bucket: string; key: string } {
  const [, bucket, key] = /^s3:\/\/([^/]*)\/?(.*)$/is.exec(url) ?? [url, '', ''];
  if (!/^[\w.-]+$/.test(bucket))
    throw new Failure('CONFIGURATION', 'An S3 address is s3://bucket/path, without credentials.');
  return { bucket, key };
}

/** Credentials come from the SDK's usual chain: the environment, a profile, then the machine's identity. */
export function s3Client({ flags, stallMs }: StorageSettings): S3Client {
  const endpoint = flags.s3Endpoint ?? (process.env.S3_ENDPOINT || undefined);
  const isCustom = Boolean(endpoint ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL);
  if (endpoint && !/^https?:\/\/[^@]+$/i.test(endpoint))
    throw new Failure('CONFIGURATION', 'The S3 endpoint is a URL such as https://host:9000, without credentials.');
  // The SDK warns on stderr that it will one day need a newer Node than 20.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return new S3Client({
    endpoint,
    profile: flags.cloudProfile,
    // A bucket in another region answers with that region, and the SDK repeats the request there.
    region: process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || 'us-east-1',
    followRegionRedirects: true,
    forcePathStyle: isCustom,
    // Many S3-compatible services refuse the checksums that the SDK would otherwise add.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: stallMs },
  });
}

/** Gives the HTTP status of an SDK error, or undefined if no reply came. */
export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}

/** Turns an SDK error into a failure that says what to do about it. */
export function s3Failure(error: unknown, doing: 'find' | 'read' | 'write', url: string): Failure {
  if (error instanceof Failure) return error;
  const failure = (code: ErrorCode, advice: string): Failure =>
    new Failure(
      code,
      `Cannot ${doing} ${url}: ${messageOf(error).replace(/\.$/, '')}. ${advice}`,
      { side: doing === 'write' ? 'target' : 'source', table: url },
      { cause: error },
    );
  const { name } = error as Error;
  const status = statusOf(error);
  if (name === 'CredentialsProviderError')
    return failure('CONNECTION_FAILED', 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or --cloudprofile.');
  if (WRONG_CREDENTIALS.includes(name)) return failure('CONNECTION_FAILED', 'Check the AWS credentials.');
  if (status === undefined) return failure('CONNECTION_FAILED', 'Check --s3endpoint and the network.');
  if (status >= 500) return failure('FILE_ACCESS', `The store itself failed, with status ${status}. Run it again.`);
  return failure('FILE_ACCESS', "Check the bucket's name and the account's rights on it.");
}
