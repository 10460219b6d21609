import { RequestError, sleep, type Host } from "../host";
import type { Parent } from "./api";
import { ListFollower, SetFollower } from "./follow";
import { checkRight, readHistory, send } from "./requests";

/** Argo CD's streams miss a change of a status alone, so the extension polls. */
const setMilliseconds = 3000;
const listMilliseconds = 5000;

/** Reads through Argo CD's API, under the user's own rights. The parent is given in its own tree. */
export function extensionHost(parent?: Parent): Host {
  let follower: SetFollower | undefined;
  let readNow: () => void = () => undefined;
  const lastParent = () => {
    if (!follower?.parent) throw new RequestError(403, "the set's parent cannot be read");
    return follower.parent;
  };
  return {
    argoCDURL: new URL(".", document.baseURI).href,
    noSets: "Argo CD has no ApplicationSet that you may read.",
    caveat: "This is what the controller last wrote. Argo CD cannot tell whether it is still running, but the command appsetstatus get can.",

    async follow(key, report, signal) {
      const reader = key ? new SetFollower(key, parent) : new ListFollower();
      follower = reader instanceof SetFollower ? reader : undefined;
      while (!signal.aborted) {
        report(await reader.read(report));
        await Promise.race([sleep(key ? setMilliseconds : listMilliseconds), new Promise<void>((resolve) => (readNow = resolve))]);
      }
    },

    checkRight: async (set, action) => checkRight(lastParent(), set, action),
    act: async (set, action, request) => send(lastParent(), set, action, request).finally(() => readNow()),
    history: async (set) => readHistory(lastParent(), set),
  };
}
