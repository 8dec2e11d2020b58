import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { joinNetwork, openNamespaces } from '../sandbox/namespaces.ts';
import { findSystemProgram } from '../sandbox/programs.ts';
import { noSandbox } from '../sandbox/session.fixture.ts';
import { listenInside } from './listen.ts';

const find = (name) => findSystemProgram(name, process.env.PATH);
const perl = find('perl');

describe.skipIf(noSandbox).for(perl ? [perl, undefined] : [undefined])('with Perl at %s', (starter) => {
  it('loses none of the connections made during the hand-over, and says when a port is taken', async () => {
    const network = await openNamespaces(find('bwrap'), process.env.PATH);
    onTestFinished(() => network.close());
    const enter = [find('nsenter'), ...joinNetwork(network.pid)];
    const listen = (port) => listenInside(enter, starter, { host: '127.0.0.1', port }, (socket) => socket.end('.'));
    const listener = await listen(0);
    onTestFinished(() => listener.close());

    const client = `for (let i = 0; i < 100; i++)
      setTimeout(() => net.connect(${listener.port}, '127.0.0.1').on('data', (data) => process.stdout.write(data)), i * 2)`;
    const { stdout } = await promisify(execFile)(enter[0], [...enter.slice(1), process.execPath, '-e', client]);
    expect(stdout).toBe('.'.repeat(100));
    expect((await listen(listener.port)).port).toBe(0);
  });
});
