// What kind of machine this is, so that an error can give the command that cures it here.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readPlainFile } from './files.ts';

const INSTALLERS: [family: RegExp, command: string][] = [
  [/\b(debian|ubuntu)\b/, 'apt-get install'],
  [/\b(fedora|rhel|centos)\b/, 'dnf install'],
  [/\barch\b/, 'pacman -S'],
  [/\bsuse\b/, 'zypper install'],
];

export class Machine {
  /** `root` is where its `/etc` and `/proc` are. */
  constructor(
    private readonly root = '/',
    private readonly isRoot = process.getuid?.() === 0,
  ) {}

  /** Empty if there is no such file. */
  read(path: string): string {
    return readPlainFile(join(this.root, path), 'utf8', 1 << 20).trim();
  }

  has(path: string): boolean {
    return existsSync(join(this.root, path));
  }

  /** The distribution and those that it is like, as in "linuxmint ubuntu debian". */
  get family(): string {
    const release = this.read('/etc/os-release');
    return [...release.matchAll(/^ID(?:_LIKE)?=["']?([^"'\n]*)/gm)].map(([, names]) => names).join(' ');
  }

  get container(): 'docker' | 'podman' | undefined {
    return this.has('/run/.containerenv') ? 'podman' : this.has('/.dockerenv') ? 'docker' : undefined;
  }

  asRoot(command: string): string {
    return this.isRoot ? command : `sudo ${command}`;
  }

  /** A sentence that says how to install a package which has one name everywhere. */
  howToInstall(name: string): string {
    const installer = INSTALLERS.find(([family]) => family.test(this.family))?.[1];
    if (installer) return `Run \`${this.asRoot(`${installer} ${name}`)}\`.`;
    return process.platform === 'darwin' ? `Run \`brew install ${name}\`.` : `Install the ${name} package.`;
  }
}
