import { Machine } from '@orca/base/machine';
import { expect, it } from 'vitest';
import { workspace } from '../workspace.fixture.ts';
import { namespaceCure } from './cure.ts';

const APPARMOR = { 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' };
const machine = (files: Record<string, string>, isRoot = false) => new Machine(workspace(files).context.cwd, isRoot);

it.for<[string, Record<string, string>, RegExp]>([
  ['Ubuntu 24.04', APPARMOR, /`sudo apt-get install apparmor-profiles && sudo cp .* && sudo apparmor_parser -r /],
  ['a later Ubuntu', { ...APPARMOR, 'etc/apparmor.d/bwrap-userns-restrict': '' }, /Run `sudo apparmor_parser -r /],
  ['Docker on Ubuntu', { ...APPARMOR, '.dockerenv': '' }, /--mode full-auto.*seccomp=unconfined/],
  ['Podman', { 'run/.containerenv': '' }, /unmask=ALL/],
  ['an older Debian', { 'proc/sys/kernel/unprivileged_userns_clone': '0\n' }, /sysctl -w kernel.\w+_clone=1`/],
  ['a hardened server', { 'proc/sys/user/max_user_namespaces': '0\n' }, /sysctl -w user.max_user_namespaces=/],
  ['an unknown machine', {}, /outside any other sandbox/],
])('gives the cure for %s', ([, files, cure]) => {
  expect(namespaceCure(machine(files))).toMatch(cure);
});

it.for([
  ['ID=linuxmint\nID_LIKE="ubuntu debian"\n', false, 'Run `sudo apt-get install bubblewrap`.'],
  ['ID="rocky"\nID_LIKE="rhel centos fedora"\n', true, 'Run `dnf install bubblewrap`.'],
  ['ID=nixos\n', false, 'Install the bubblewrap package.'],
] as const)('names the package for %j', ([release, isRoot, advice]) => {
  expect(machine({ 'etc/os-release': release }, isRoot).howToInstall('bubblewrap')).toBe(advice);
});
