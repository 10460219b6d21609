import type { Rules, Status, Verdict } from "../generated/types";
import { annotations as keys } from "../generated/words";
import { findCondition } from "../model/entries";
import type { Metadata } from "./api";

// The extension has no server to ask, so this file repeats the rules of the commands. The tests compare the two.

export function recordedVerdict({ generation = 0, deletionTimestamp, annotations = {} }: Metadata, status: Status, reportsForbidden: boolean): Verdict {
  const [observed, rendered, stalled, ready] = ["Observed", "TemplateRendered", "Stalled", "Ready"].map((type) => findCondition(status.conditions, type));
  const stamp = annotations[keys.revision];
  const wanted = `generation ${generation}${stamp ? `, revision ${stamp}` : ""}`;
  const hasEntries = status.observedGeneration > 0;
  // Argo CD never removes the refresh annotation from a set that it has given up on.
  const frozen = status.comparison && rendered?.status === "False";

  if (deletionTimestamp) return { phase: "Terminating", message: "the set is being deleted" };
  if (!observed) return { phase: "NoStatus", message: "no status was ever written: is the appsetstatus controller running, and does it watch this set?" };
  if (observed.message !== wanted) return { phase: "Stale", message: `the status describes ${observed.message ?? ""}, but the set is at ${wanted}` };
  if (keys.refresh in annotations && !frozen) return { phase: "Stale", message: "a refresh was asked for and has not finished" };
  if (!hasEntries && !reportsForbidden) return { phase: "NoStatus", message: "only conditions are left of the status: is the appsetstatus controller still running?" };
  if (hasEntries && status.observedGeneration !== generation) {
    return { phase: "Stale", message: `the entries describe generation ${status.observedGeneration}, but the set is at generation ${generation}` };
  }
  if (stalled?.status === "True") return { phase: "Stalled", message: stalled.message ?? "" };
  return { phase: ready?.status === "True" ? "Ready" : "Progressing", message: ready?.message ?? "" };
}

/** Says which requests a set takes. */
export function rulesOf({ phase, message }: Verdict, status: Status, reportsForbidden: boolean): Rules {
  const { comparison, heldDeletions } = status;
  const hasEntries = status.observedGeneration > 0;
  const entriesForbidden = reportsForbidden && (!hasEntries || status.summary.omitted > 0);
  const outdated = phase === "Stale" || phase === "NoStatus";

  function approveRefusal(): string {
    if (outdated || phase === "Terminating") return `nothing was approved: ${message}`;
    if (entriesForbidden) return "the releases cannot be shown, since you may not list applicationsetreports.appsetstatus.io";
    return comparison ? "the controller only observes this set, so no release waits for an approval" : "";
  }

  function confirmRefusal(): string {
    if (outdated) return `nothing was approved: ${message}`;
    if (!heldDeletions && hasEntries) return "the set holds no deletions";
    if (entriesForbidden) return "the whole list cannot be shown, since you may not list applicationsetreports.appsetstatus.io";
    if (!heldDeletions) return "the set has no status that lists deletions";
    if (comparison) return "the controller only observes this set and deletes nothing: confirm after the takeover";
    return heldDeletions.digest ? "" : "a failure holds these deletions, and no confirmation lifts that: fix what describe shows for the set";
  }

  return { managed: phase !== "NoStatus" && !comparison, approveRefusal: approveRefusal(), confirmRefusal: confirmRefusal() };
}
