import type { Request } from "../generated/types";
import { RequestError, sleep, type Host } from "../host";
import { runAction, type Parent } from "./api";
import { ListFollower, SetFollower } from "./follow";
import { deletionDigest } from "./view";

/** Argo CD's streams miss a change of a status alone, so the extension polls. */
const setMilliseconds = 3000;
const listMilliseconds = 5000;

const recorded = "The request is recorded. This page shows its effect once the controller has read it, and the set's Events have the answer.";

/** The parameters of the scripts in lua/actions. The digest is made from the names that were shown. */
function parametersOf({ reason, application, releases = [], deletions, number }: Request): Record<string, string> {
  return {
    ...(reason?.trim() ? { reason: reason.trim() } : {}),
    ...(application ? { application } : {}),
    ...(number ? { release: String(number) } : {}),
    ...(deletions ? { digest: deletionDigest(deletions) } : {}),
    ...Object.fromEntries(releases.map((release, i) => [`release${i === 0 ? "" : i + 1}`, release])),
  };
}

/** Reads through Argo CD's API, under the user's own rights. The parent is given in its own tree. */
export function extensionHost(parent?: Parent): Host {
  let follower: SetFollower | undefined;
  return {
    argoCDURL: new URL(".", document.baseURI).href,
    noSets: "Argo CD has no ApplicationSet that you may read.",
    caveat: "This is what the controller last wrote. Argo CD cannot tell whether it is still running, but the command appsetstatus get can.",

    async follow(key, report, signal) {
      const reader = key ? new SetFollower(key, parent) : new ListFollower();
      follower = reader instanceof SetFollower ? reader : undefined;
      while (!signal.aborted) {
        report(await reader.read(report));
        await sleep(key ? setMilliseconds : listMilliseconds);
      }
    },

    async act(set, action, request) {
      if (!follower?.parent) throw new RequestError(0, "nothing was done, since the set's parent cannot be read");
      await runAction(follower.parent, set, action, parametersOf(request));
      return [recorded];
    },
  };
}
