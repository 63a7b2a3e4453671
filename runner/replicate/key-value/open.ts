import { resolveRowSink } from '../../engines/index.js';
import type { Sink, SinkContext } from '../sink.js';
import { KeyValueSink } from './sink.js';

export async function openKeyValueSink(context: SinkContext, scheme: string): Promise<Sink> {
  const { job, scope, log } = context;
  const { entry, endpoint } = await resolveRowSink(job, scheme, log.redactor);
  const { openRowSink } = await entry.loadRowSink();
  return new KeyValueSink(context, await scope.own(openRowSink(endpoint, job.name, scope.run.signal)));
}
