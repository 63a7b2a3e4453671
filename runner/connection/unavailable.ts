import { Failure, type Subject } from '../errors.js';

/** A server answers, but cannot do its work for now: it is starting, or a failover has made it a replica. */
export class Unavailable extends Failure {
  constructor(message: string, subject?: Subject) {
    super('CONNECTION_LOST', message, subject);
  }
}
