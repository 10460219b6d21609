import type { Approval, Condition, Entry, Status } from "../generated/types";
import { stages } from "../generated/words";
import type { Place } from "../place";
import { compareText, groupBy, searchFor } from "./text";

/** How a state looks: each has a shape and a colour of its own. */
export type Tone = "failed" | "person" | "waiting" | "unknown" | "ready" | "unreached";

const statusOrder = ["False", "Unknown", "True"];
const needsPerson = new Set(["DeletionHeld", "Paused", "WaitingForApproval"]);
const noCondition: Condition = { type: "Ready", status: "Unknown", reason: "Pending" };

/** A transition time dates the state of a stage, which may have had other reasons since. */
export const stageWords = { True: "passed", False: "failing", Unknown: "waiting" };

export function findCondition(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/** The first condition that failed, else the first that waits, else Ready. */
export function causeOf({ conditions }: Entry): Condition {
  return conditions.find((c) => c.status === "False") ?? conditions.find((c) => c.status === "Unknown") ?? findCondition(conditions, "Ready") ?? noCondition;
}

/** The cause, except that being retained says more than any state of health. */
export function explanationOf(entry: Entry): Condition {
  const cause = causeOf(entry);
  const applied = findCondition(entry.conditions, "ResourcesApplied");
  return applied?.reason === "RetainedByPolicy" && cause.status !== "False" ? applied : cause;
}

export function urgency(condition: Condition): number {
  return statusOrder.indexOf(condition.status);
}

export function toneOf({ status, reason }: Condition): Tone {
  if (status === "Unknown") return needsPerson.has(reason) ? "person" : "waiting";
  return status === "True" ? "ready" : "failed";
}

export type EntryState = "failed" | "progressing" | "ready";

export function stateOf(entry: Entry): EntryState {
  return ({ False: "failed", Unknown: "progressing", True: "ready" } as const)[causeOf(entry).status];
}

export interface Cause {
  condition: Condition;
  entries: [Entry, ...Entry[]];
  /** More than there are entries, if some could not be read. */
  count: number;
  /** When the cause appeared, which the status records only for the failures of the whole set. */
  since?: string;
  /** When the first of the entries came to fail or wait at this stage, for whatever reason. */
  stageSince?: string;
}

/** Groups what is not ready: failures first, then what needs a person, then by stage, then the largest. */
export function causesOf(status: Status, owner?: string): Cause[] {
  const unready = (status.applications ?? []).filter((entry) => explanationOf(entry).reason !== "Ready" && (!owner || entry.owner === owner));
  // These count the entries of every owner.
  const failures = owner ? [] : status.failures;
  const groups = groupBy(unready, (entry) => {
    const { type, status, reason } = explanationOf(entry);
    return `${type} ${status} ${reason}`;
  });
  const causes = [...groups.values()].map((entries): Cause => {
    const condition = explanationOf(entries[0]);
    const failure = failures?.find(({ stage, reason }) => condition.status === "False" && stage === condition.type && reason === condition.reason);
    const earliest = entries.flatMap((entry) => explanationOf(entry).lastTransitionTime ?? []).sort(compareText)[0];
    return { condition, entries, count: Math.max(entries.length, failure?.count ?? 0), since: failure?.since, stageSince: earliest };
  });
  return causes
    .filter(({ condition }) => condition.status !== "True" || condition.type !== "Ready")
    .sort(
      (a, b) =>
        urgency(a.condition) - urgency(b.condition) ||
        Number(needsPerson.has(b.condition.reason)) - Number(needsPerson.has(a.condition.reason)) ||
        stages.indexOf(a.condition.type) - stages.indexOf(b.condition.type) ||
        b.count - a.count,
    );
}

export interface Release {
  entry: Entry;
  approval: Approval;
}

export function waitingReleases(status: Status): Release[] {
  return (status.applications ?? []).flatMap((entry) => {
    const approval = entry.rollout?.approval;
    return approval && !approval.at ? [{ entry, approval }] : [];
  });
}

export function heldDeletions(status: Status): Entry[] {
  return (status.applications ?? []).filter((entry) => findCondition(entry.conditions, "ResourcesApplied")?.reason === "DeletionHeld");
}

/** Reports whether the entry proves that its Application exists. One that fails early may have one too. */
export function exists(entry: Entry): boolean {
  const applied = findCondition(entry.conditions, "ResourcesApplied");
  return applied?.status === "True" || applied?.reason === "DeletionHeld" || Boolean(entry.deletion ?? entry.differences ?? entry.rollout?.revision);
}

/** Prepares the entries for searches, so that each keystroke only compares text. The filter is each but that of the state. */
export function entryFilter(entries: Entry[]): (place: Place) => Entry[] {
  const indexed = entries.map((entry) => {
    const { reason, message } = explanationOf(entry);
    return { entry, reason, text: [entry.name, entry.origin, entry.owner, reason, message].join(" ").toLowerCase() };
  });
  return (place) => {
    const found = searchFor(place.q);
    const allows = (field: keyof Place, value: string | undefined) => !place[field] || place[field] === value;
    return indexed
      .filter(
        ({ entry, reason, text }) =>
          allows("name", entry.name) && allows("reason", reason) && allows("owner", entry.owner) &&
          allows("lane", entry.rollout?.lane) && allows("wave", entry.rollout?.wave?.toString()) && found(text),
      )
      .map(({ entry }) => entry);
  };
}
