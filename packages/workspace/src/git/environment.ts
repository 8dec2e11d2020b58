// Git settings that travel in `GIT_CONFIG_COUNT` and its numbered variables, as containers and CI jobs set them.
import type { Environment } from '@orca/base';

export function settingsIn(env: Environment): [key: string, value: string][] {
  const count = Math.min(Number(env.GIT_CONFIG_COUNT) || 0, Object.keys(env).length);
  return Array.from({ length: count }, (_, at) => [env[`GIT_CONFIG_KEY_${at}`], env[`GIT_CONFIG_VALUE_${at}`]]).flatMap(
    ([key, value]) => (key && value !== undefined ? [[key, value]] : []),
  );
}

/** Of two values for one key, git takes the later. */
export function asVariables(settings: [key: string, value: string][]): Record<string, string> {
  const numbered = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, value],
  ]);
  return { ...Object.fromEntries(numbered), GIT_CONFIG_COUNT: String(settings.length) };
}
