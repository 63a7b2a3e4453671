import type { FieldInfo } from '../../runner/job/index.js';

/**
 * The properties of the tasks that can reach S3. They have no flags, since the AWS SDK reads them from its own
 * variables.
 */
export const AWS_PROPERTIES: Record<string, FieldInfo & { variable: string }> = {
  awsAccessKeyId: { variable: 'AWS_ACCESS_KEY_ID', about: 'for s3://: the access key' },
  awsSecretAccessKey: { variable: 'AWS_SECRET_ACCESS_KEY', secret: true, about: "that key's secret" },
  awsSessionToken: { variable: 'AWS_SESSION_TOKEN', secret: true, about: 'the token of a temporary key' },
  awsRegion: { variable: 'AWS_REGION', about: 'the region (default: us-east-1, from where S3 redirects)' },
};

/** A task whose key turns out to be empty must fail, and not fall back on the machine's own credentials. */
export const WITH_OWN_KEY = { AWS_EC2_METADATA_DISABLED: 'true' };
