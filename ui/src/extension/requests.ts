import type { Answer, HistoryLine, Request } from "../generated/types";
import { RequestError, sleep, type Action, type SetKey, type ShownSet } from "../host";
import { getResource, listOwned, runAction, type Parent, type StoredRequest, type TreeNode } from "./api";
import { deletionDigest } from "./view";

// A request belongs to its set, so Argo CD shows it in the tree of the set's parent.

const answerSeconds = 20;

/** The actions of the requests that each of Argo CD's actions may make. */
const requestActions: Record<Action, string[]> = {
  pause: ["Pause"], resume: ["Resume", "EndRollback"], refresh: ["Refresh"], approve: ["Approve"], confirm: ["Confirm"], rollback: ["RollBack"], promote: ["Promote"],
};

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

const listRequests = (parent: Parent, set: ShownSet) => listOwned(parent, set, "ApplicationSetRequest");
const readRequests = (parent: Parent, nodes: TreeNode[]) => Promise.all(nodes.map((node) => getResource<StoredRequest>(parent, node)));

/** A probe always fails: by RBAC, or else in the script. */
export async function checkRight(parent: Parent, set: SetKey, action: Action): Promise<void> {
  const fault = await runAction(parent, set, action, { probe: "true" }).catch((thrown: unknown) => RequestError.from(thrown));
  if (fault?.refused) {
    throw new RequestError(fault.code, `you may not ask for this. It takes Argo CD's right action/argoproj.io/ApplicationSet/${action} on the Application ${parent.name}`);
  }
}

/** Runs an action, and waits for the controller's answer to the request that appears. */
export async function send(parent: Parent, set: ShownSet, action: Action, request: Request): Promise<Answer> {
  const earlier = new Set((await listRequests(parent, set)).map((node) => node.name));
  await runAction(parent, set, action, parametersOf(request));
  for (let waited = 0; waited < answerSeconds; waited++) {
    await sleep(1000);
    const made = await listRequests(parent, set).then((nodes) => readRequests(parent, nodes.filter((node) => !earlier.has(node.name)))).catch(() => []);
    const { result, message = "" } = made.find(({ spec }) => spec.by === "Argo CD" && requestActions[action].includes(spec.action))?.status ?? {};
    if (result === "Refused") throw new RequestError(409, `the controller refused: ${message}`);
    if (result) return { lines: [message] };
  }
  return { lines: ["The request is recorded, but no controller has answered it. It counts once one does"], pending: true };
}

/** Returns the releases that the status has and all requests, oldest first. */
export async function readHistory(parent: Parent, set: ShownSet): Promise<HistoryLine[]> {
  const releases = (set.status.releases ?? []).map(({ number, createdAt, heads }) => ({ at: createdAt, what: [`Made release ${number}`, ...(heads?.[0]?.subject ? [heads[0].subject] : [])].join(": ") }));
  const requests = await readRequests(parent, await listRequests(parent, set));
  requests.sort((a, b) => (a.status?.sequence ?? Infinity) - (b.status?.sequence ?? Infinity));
  const lines = requests.map(({ metadata, spec, status = {} }) => ({
    at: metadata.creationTimestamp,
    by: spec.by ? spec.by + (status.verified ? "" : ", unverified") : "unknown",
    what: status.result === "Done" ? status.message ?? "" : `${spec.action} was ${status.result ? `refused: ${status.message ?? ""}` : "not answered yet"}`,
    void: status.result !== "Done",
  }));
  return [...releases.reverse(), ...lines].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}
