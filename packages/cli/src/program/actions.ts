/** A command resolves to its exit code, or to nothing for 0. */
type Handler = (...args: never[]) => Promise<number | undefined | void>;

type Action = (...args: unknown[]) => Promise<void>;

export function lazy<Name extends string>(load: () => Promise<Record<Name, Handler>>, name: Name): Action {
  return async (...args) => {
    process.exitCode = (await (await load())[name](...(args as never[]))) ?? 0;
  };
}
