import { stages } from "../generated/words";
import { RequestError, type SetKey, type ShownSet } from "../host";
import { findCondition } from "../model/entries";
import { hasEntries, worstFirst } from "../model/sets";
import { getSet, listActions, listSetEvents, listSets, type Parent, type StoredSet } from "./api";
import { lasting, parseFailure } from "./events";
import { LagCheck } from "./lag";
import { parentOf, ParentReader, type Reading } from "./parent";
import { viewOf } from "./view";

/** Bounds the requests that one round over all sets sends. */
const parentsEachRound = 40;

const missing = "The warnings, and the stages of each Application, are missing. Argo CD passes them on only through an Application that deploys the set";

/** Falls back on the conditions if the parent cannot be read. */
async function readWithParent(reader: ParentReader, typed: StoredSet): Promise<Reading & { parent?: Parent }> {
  const withoutParent = (why: string) => ({ stored: typed, shown: { ...viewOf(typed), notes: [`${missing}, and ${why}`] } });
  const parent = parentOf(typed.metadata);
  if (!parent) return withoutParent("none does. The commands appsetstatus describe and appsetstatus ui show them");
  try {
    const reading = await reader.read(parent, typed.metadata);
    // The parent may deploy a set of the same name to another cluster.
    return reading.stored.metadata.uid === typed.metadata.uid ? { ...reading, parent } : withoutParent(`${parent.name} deploys another set of this name`);
  } catch (thrown) {
    const fault = RequestError.from(thrown);
    return withoutParent(fault.refused ? `you may not read the Application ${parent.name}, or it does not exist` : `${parent.name} could not be read. ${fault.message}`);
  }
}

/** Reads one set again and again. */
export class SetFollower {
  /** The parent through which the set was last read. */
  parent?: Parent;
  private reader = new ParentReader(true);
  private lag = new LagCheck();
  private hasActions?: boolean;

  /** With a parent, it needs no right on the set itself. */
  constructor(private readonly key: SetKey, private readonly givenParent?: Parent) {}

  async read(): Promise<ShownSet[]> {
    const reading = this.givenParent
      ? { ...(await this.reader.read(this.givenParent, this.key)), parent: this.givenParent }
      : await readWithParent(this.reader, await getSet(this.key));
    this.parent = reading.parent;
    reading.shown.readOnly = await this.whyReadOnly();
    if (!hasEntries(reading.shown)) await this.addFallback(reading);
    return this.lag.apply([reading]);
  }

  private async whyReadOnly(): Promise<string | undefined> {
    if (!this.parent) return "Argo CD runs actions on a set only through its parent, so there are no buttons to pause, refresh, approve or confirm";
    this.hasActions ??= await listActions(this.parent, this.key).then((names) => names.includes("rollback"), () => undefined);
    return this.hasActions ? undefined : "There are no buttons to pause, refresh, approve or confirm, since Argo CD offers no such actions. The command appsetstatus ui actions prints them";
  }

  private async addFallback({ stored, shown }: Reading): Promise<void> {
    const applications = (stored.status?.resources ?? []).map(({ name, health, status }) => ({ name, health: health?.status ?? "", sync: status ?? "" }));
    applications.sort((a, b) => Number(a.health === "Healthy") - Number(b.health === "Healthy"));
    const events = await listSetEvents(this.key).catch((thrown: unknown) => {
      shown.notes = [...(shown.notes ?? []), `The Events are missing. ${RequestError.from(thrown).message}`];
      return [];
    });
    // The Event follows the status by a moment, so a set in which no stage fails has no failures, whatever it says.
    const failing = stages.some((stage) => findCondition(shown.status.conditions, stage)?.status === "False");
    const lines = failing ? (lasting(events)[0]?.message?.split("\n") ?? []) : [];
    shown.fallback = { applications, failures: lines.flatMap((line) => parseFailure(line) ?? []), more: lines.find((line) => !parseFailure(line)) };
  }
}

/** Lists the sets again and again, and asks a parent for the counts only after its set has changed. */
export class ListFollower {
  private reader = new ParentReader(false);
  private lag = new LagCheck();
  private known = new Map<string, Reading>();

  /** The conditions alone are shown first, since the parents take a request each. */
  async read(preview: (sets: ShownSet[]) => void): Promise<ShownSet[]> {
    const versionOf = ({ stored: { metadata } }: Reading) => `${metadata.uid} ${metadata.resourceVersion ?? ""}`;
    const listed = (await listSets()).map((stored) => ({ stored, shown: viewOf(stored) }));
    if (this.known.size === 0) preview(await this.lag.apply(listed));

    const known = new Map(listed.flatMap((reading) => {
      const same = this.known.get(versionOf(reading));
      // A report may change without its set, so a verdict that differs from the conditions' is read again.
      return same?.shown.phase === reading.shown.phase ? [[versionOf(reading), same]] : [];
    }));
    const changed = listed.filter((reading) => !known.has(versionOf(reading)) && parentOf(reading.stored.metadata)).sort((a, b) => worstFirst(a.shown, b.shown));
    await Promise.all(changed.slice(0, parentsEachRound).map(async (reading) => {
      known.set(versionOf(reading), await readWithParent(this.reader, reading.stored));
    }));
    this.known = known;
    return this.lag.apply(listed.map((reading) => known.get(versionOf(reading)) ?? reading));
  }
}
