// Why a machine refuses the sandbox its namespaces, and the command that allows them there.
import { Machine } from '@orca/base/machine';

/** Ubuntu's own, which lets bubblewrap make namespaces and gives the programs inside them no powers. */
const PROFILE = 'bwrap-userns-restrict';
const CONTAINER_FLAGS = {
  docker: '--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined',
  podman: '--security-opt unmask=ALL --security-opt label=disable',
};
/** Each forbids user namespaces when it is 0. */
const SWITCHES = { 'kernel.unprivileged_userns_clone': 1, 'user.max_user_namespaces': 15_000 };

export function namespaceCure(machine = new Machine()): string {
  const setting = (name: string): string => machine.read(`/proc/sys/${name.replace('.', '/')}`);
  const run = (...commands: string[]): string => `\`${commands.map((each) => machine.asRoot(each)).join(' && ')}\``;
  // A container shows its host's settings, and cannot change them.
  const { container } = machine;
  if (container) {
    return `This container forbids it. If the container is a throwaway, use --mode full-auto. Otherwise start it with \`${CONTAINER_FLAGS[container]}\`.`;
  }
  const [name, value] = Object.entries(SWITCHES).find(([each]) => setting(each) === '0') ?? [];
  if (name) return `User namespaces are off. Run ${run(`sysctl -w ${name}=${value}`)}, and add that to /etc/sysctl.d.`;
  if (setting('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    const fetch = [
      'apt-get install apparmor-profiles',
      `cp /usr/share/apparmor/extra-profiles/${PROFILE} /etc/apparmor.d`,
    ];
    const missing = machine.has(`/etc/apparmor.d/${PROFILE}`) ? [] : fetch;
    return `AppArmor forbids it. Run ${run(...missing, `apparmor_parser -r /etc/apparmor.d/${PROFILE}`)}.`;
  }
  return 'It needs unprivileged user namespaces, so start Orca outside any other sandbox.';
}
