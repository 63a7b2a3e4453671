import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Keys and certificates in a temporary directory, as `NAME.key` and `NAME.crt`. */
export class Certificates {
  private readonly directory = mkdtempSync(join(tmpdir(), 'rowferry-certificates-'));

  authority(name: string): void {
    this.request(name, name, ['-addext', 'basicConstraints=critical,CA:TRUE']);
  }

  /** `alternativeNames` is in OpenSSL's form: `DNS:db.test,IP:127.0.0.1`. */
  issue(name: string, authority: string, commonName: string, alternativeNames?: string): void {
    this.request(name, commonName, [
      ...['-CA', `${authority}.crt`, '-CAkey', `${authority}.key`, '-addext', 'basicConstraints=CA:FALSE'],
      ...(alternativeNames ? ['-addext', `subjectAltName=${alternativeNames}`] : []),
    ]);
  }

  encryptKey(name: string, copy: string, password: string): void {
    this.openssl(['pkey', '-in', `${name}.key`, '-out', `${copy}.key`, '-aes256', '-passout', `pass:${password}`]);
  }

  path(file: string): string {
    return join(this.directory, file);
  }

  text(file: string): string {
    return readFileSync(this.path(file), 'utf8');
  }

  remove(): void {
    rmSync(this.directory, { recursive: true, force: true });
  }

  private request(name: string, commonName: string, extra: string[]): void {
    const key = ['-newkey', 'rsa:2048', '-nodes', '-keyout', `${name}.key`];
    this.openssl(['req', '-x509', ...key, '-out', `${name}.crt`, '-subj', `/CN=${commonName}`, '-days', '2', ...extra]);
  }

  private openssl(args: string[]): void {
    execFileSync('openssl', args, { cwd: this.directory, stdio: 'pipe' });
  }
}
