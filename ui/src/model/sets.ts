import type { Phase, Status } from "../generated/types";
import type { ShownSet } from "../host";
import type { Place } from "../place";
import { findCondition, toneOf, type Tone } from "./entries";
import { compareText, searchFor } from "./text";

export const phaseNames: Record<Phase, string> = {
  NoController: "No controller",
  Stalled: "Stalled",
  NoStatus: "No status",
  Stale: "Stale",
  Progressing: "Progressing",
  Terminating: "Terminating",
  Ready: "Ready",
};

const toneOrder: Tone[] = ["failed", "person", "unknown", "waiting", "ready"];

export function keyOf(set: ShownSet): string {
  return `${set.namespace}/${set.name}`;
}

/** Reports whether the status describes the set as it is now. */
export function isCurrent({ phase }: ShownSet): boolean {
  return phase === "Ready" || phase === "Progressing" || phase === "Stalled";
}

export function hasEntries(set: ShownSet): boolean {
  return set.status.observedGeneration > 0;
}

export function toneOfSet(set: ShownSet): Tone {
  const ready = findCondition(set.status.conditions, "Ready");
  if (set.phase === "Ready") return "ready";
  if (set.phase === "Stalled" || set.phase === "NoController") return "failed";
  return set.phase === "Progressing" && ready ? toneOf(ready) : "unknown";
}

export function asStale(set: ShownSet, why: string): ShownSet {
  const recorded = set.recorded ?? { phase: set.phase, message: set.message };
  return { ...set, phase: "Stale", message: why, recorded };
}

const phaseConditions: Partial<Record<Phase, string>> = { Ready: "Ready", Stalled: "Stalled", Progressing: "Reconciling" };

/** The reason that keeps the set from being ready, if its status is current, and since when it has had its state. */
export function causeOfSet(set: ShownSet): { reason?: string; message: string; since?: string } {
  const ready = findCondition(set.status.conditions, "Ready");
  if (!isCurrent(set) || !ready) return { message: set.message };
  const since = findCondition(set.status.conditions, phaseConditions[set.phase] ?? "")?.lastTransitionTime;
  if (set.phase === "Ready") return { message: set.message, since };
  const failure = set.status.failures?.find(({ reason }) => reason === ready.reason);
  return { reason: ready.reason, message: failure ? [failure.examples?.[0], failure.message].filter(Boolean).join(": ") : set.message, since };
}

export function worstFirst(a: ShownSet, b: ShownSet): number {
  return (
    toneOrder.indexOf(toneOfSet(a)) - toneOrder.indexOf(toneOfSet(b)) ||
    Number(b.phase === "NoController") - Number(a.phase === "NoController") ||
    b.status.summary.failed - a.status.summary.failed ||
    compareText(keyOf(a), keyOf(b))
  );
}

/** Applies each filter but that of the state. A set whose entries were not all read may have any owner. */
export function filterSets(sets: ShownSet[], place: Place): ShownSet[] {
  const found = searchFor(place.q);
  return sets.filter((set) => {
    const mayHaveOwner = !place.owner || !hasEntries(set) || set.status.summary.omitted > 0 || set.owners?.includes(place.owner);
    const inNamespace = !place.namespace || place.namespace === set.namespace;
    const failures = set.status.failures?.flatMap(({ reason, message, examples = [] }) => [reason, message, ...examples]) ?? [];
    const text = [keyOf(set), set.message, causeOfSet(set).reason, ...failures, ...(set.owners ?? [])].join(" ");
    return mayHaveOwner && inNamespace && found(text.toLowerCase());
  });
}

/** Says why and until when a request pauses an Application, or without a name the set. */
export function pauseOf(status: Status, application?: string): string | undefined {
  const pause = status.pauses?.find((each) => each.application === application);
  return pause && pause.reason + (pause.until ? `, until ${new Date(pause.until).toLocaleString()}` : "");
}
