import type { Condition, Entry, Status } from "../generated/types";
import { causeOf, toneOf, urgency, type Tone } from "./entries";
import { compareNaturally, groupBy } from "./text";

/** The Application that the rest of a lane waits for. */
export interface Holder {
  name: string;
  why: string;
  tone: Tone;
}

export interface Lane {
  name: string;
  /** The entries of each wave, by its number. */
  waves: Map<string, Entry[]>;
  holder?: Holder;
  urgency: number;
}

const unready = (entry: Entry) => causeOf(entry).status !== "True";

export function worstCause(entries: Entry[]): Condition {
  return entries.map(causeOf).reduce((worst, cause) => (urgency(cause) < urgency(worst) ? cause : worst));
}

const failsEarly = (entry: Entry) => causeOf(entry).status === "False" && causeOf(entry).type !== "Ready";

/** Returns the lanes, worst first. A rollout without lanes is one lane without a name. */
export function lanesOf({ applications = [] }: Status, hasLanes: boolean): Lane[] {
  const byName = new Map(applications.map((entry) => [entry.name, entry]));
  const waveOf = (entry: Entry) => entry.rollout?.wave ?? Number.MAX_SAFE_INTEGER;
  const members = applications.filter((entry) => entry.rollout?.wave !== undefined || failsEarly(entry)).sort((a, b) => waveOf(a) - waveOf(b));
  // An element that has failed before its lane was known holds them all.
  const isUnplaced = (entry: Entry) => hasLanes && !entry.rollout?.lane && failsEarly(entry);
  const unplaced = members.filter(isUnplaced);
  return [...groupBy(members.filter((entry) => !isUnplaced(entry)), (entry) => entry.rollout?.lane ?? "")]
    .map(([name, own]) => {
      const entries = [...own, ...unplaced];
      return { name, waves: groupBy(entries, (entry) => String(waveOf(entry))), holder: holderOf(entries, byName), urgency: urgency(worstCause(entries)) };
    })
    .sort((a, b) => a.urgency - b.urgency || compareNaturally(a.name, b.name));
}

const readyHolders: Record<string, string | undefined> = { Soaking: "ready, and soaking", WaitingForGate: "ready, and waits for a gate" };

/** Starts at the first entry that is not ready, and follows whom each waits for. */
function holderOf(entries: Entry[], byName: Map<string, Entry>): Holder | undefined {
  // An excused one holds only its own cluster, so it comes last.
  let entry = entries.find((other) => unready(other) && !other.excused) ?? entries.find(unready);
  if (!entry) return undefined;
  let waiter = entry;
  // Entries from reports of different moments could wait for each other.
  for (const seen = new Set<string>(); !seen.has(entry.name); ) {
    seen.add(entry.name);
    const next = byName.get(entry.rollout?.waitsFor ?? "");
    if (next) {
      waiter = entry;
      entry = next;
    }
  }
  if (unready(entry)) return { name: entry.name, why: causeOf(entry).reason, tone: toneOf(causeOf(entry)) };
  return { name: entry.name, why: readyHolders[causeOf(waiter).reason] ?? "ready, but not rolled out yet", tone: "waiting" };
}
