import { S3Client } from '@aws-sdk/client-s3';
import { Failure, messageOf } from '../errors.js';

export interface S3Settings {
  endpoint?: string;
  profile?: string;
  stallMs: number;
}

const CONNECT_MS = 15_000;
const WRONG_CREDENTIALS = ['InvalidAccessKeyId', 'SignatureDoesNotMatch', 'ExpiredToken', 'InvalidToken'];

export function splitS3Url(url: string): { bucket: string; key: string } {
  const [, bucket, key] = /^s3:\/\/([^/]*)\/?(.*)$/is.exec(url)!;
  if (!/^[\w.-]+$/.test(bucket))
    throw new Failure('CONFIGURATION', 'An S3 address is s3://bucket/path, without credentials.');
  return { bucket, key };
}

/** Credentials come from the SDK's usual chain: the environment, a profile, then the machine's identity. */
export function s3Client({ endpoint = process.env.S3_ENDPOINT || undefined, profile, stallMs }: S3Settings): S3Client {
  const isCustom = Boolean(endpoint ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL);
  if (endpoint && !/^https?:\/\/[^@]+$/i.test(endpoint))
    throw new Failure('CONFIGURATION', 'The S3 endpoint is a URL such as https://host:9000, without credentials.');
  // The SDK warns on stderr that it will one day need a newer Node than 20.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return new S3Client({
    endpoint,
    profile,
    // A bucket elsewhere answers with its region, and the request follows.
    region: process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || 'us-east-1',
    followRegionRedirects: true,
    forcePathStyle: isCustom,
    // Many other stores refuse the checksums that the SDK would otherwise add.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: stallMs },
  });
}

/** Undefined if no reply came. */
export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}

/** An error of the SDK's, with what to do about it. */
export function s3Failure(error: unknown, doing: string): Error {
  if (error instanceof Failure) return error;
  const { name } = error as Error;
  const status = statusOf(error);
  const cause = `Cannot ${doing}: ${messageOf(error).replace(/\.$/, '')}.`;
  if (name === 'CredentialsProviderError')
    return new Failure(
      'CONNECTION_FAILED',
      `${cause} Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or --cloudprofile.`,
    );
  if (WRONG_CREDENTIALS.includes(name)) return new Failure('CONNECTION_FAILED', `${cause} Check the AWS credentials.`);
  if (status === undefined) return new Failure('CONNECTION_FAILED', `${cause} Check --s3endpoint and the network.`);
  if (status >= 500)
    return new Failure('FILE_ACCESS', `${cause} The store itself failed, with status ${status}. Run it again.`);
  return new Failure('FILE_ACCESS', `${cause} Check the bucket's name and the account's rights on it.`);
}
