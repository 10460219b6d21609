import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import * as rules from "../generated/rules";
import type { Status } from "../generated/types";
import { annotations as keys } from "../generated/words";
import type { ShownSet } from "../host";
import { causeOf, findCondition, urgency } from "../model/entries";
import { compareText } from "../model/text";
import type { Report, StoredSet } from "./api";

// This file stands in for the server of appsetstatus ui. The tests compare it with the Go code.

const noStatus: Status = { observedGeneration: 0, summary: { total: 0, ready: 0, progressing: 0, failed: 0, omitted: 0 } };

/** Joins the status in a set with the set's reports. */
function assemble({ status: inSet }: StoredSet, reports: Report[]): Status {
  const stored = reports.findLast((report) => report.status)?.status ?? inSet;
  const status = { ...noStatus, ...stored, summary: { ...noStatus.summary, ...stored?.summary }, conditions: inSet?.conditions };
  if (status.summary.omitted === 0) return status;
  const entries = new Map(status.applications?.map((entry) => [entry.name, entry]));
  for (const shard of reports.flatMap((report) => report.shard ?? []).sort((a, b) => a.index - b.index)) {
    for (const entry of shard.applications ?? []) {
      // After a set has shrunk, its spare shards linger for a moment with entries that are gone.
      if (!entries.has(entry.name) && entries.size < status.summary.total) entries.set(entry.name, entry);
    }
  }
  const applications = [...entries.values()].sort((a, b) => urgency(causeOf(a)) - urgency(causeOf(b)) || compareText(a.name, b.name));
  return { ...status, applications, summary: { ...status.summary, omitted: Math.max(0, status.summary.total - entries.size) } };
}

/** The reports are absent if they could not be read. */
export function viewOf(set: StoredSet, reports?: Report[]): ShownSet {
  const { namespace, name, uid, generation = 0, deletionTimestamp, annotations = {} } = set.metadata;
  const status = assemble(set, reports ?? []);
  const condition = (type: string) => findCondition(status.conditions, type);
  const stamp = annotations[keys.revision];
  const words: rules.Words = {
    wanted: `generation ${generation}${stamp ? `, revision ${stamp}` : ""}`,
    generation: String(generation),
    entriesGeneration: String(status.observedGeneration),
    observed: condition("Observed")?.message ?? "",
    stalled: condition("Stalled")?.message ?? "",
    ready: condition("Ready")?.message ?? "",
  };
  const facts: rules.Facts = {
    deleting: Boolean(deletionTimestamp),
    observed: Boolean(condition("Observed")),
    observedAsItIs: words.observed === words.wanted,
    refreshing: keys.refresh in annotations,
    hasEntries: status.observedGeneration > 0,
    entriesCurrent: words.entriesGeneration === words.generation,
    reportsForbidden: !reports,
    entriesOmitted: status.summary.omitted > 0,
    compared: Boolean(status.comparison),
    renderingFailed: condition("TemplateRendered")?.status === "False",
    stalled: condition("Stalled")?.status === "True",
    ready: condition("Ready")?.status === "True",
    holdsDeletions: Boolean(status.heldDeletions),
    hasDigest: Boolean(status.heldDeletions?.digest),
  };
  return {
    namespace, name, uid, status,
    ...rules.recordedVerdict(facts, words),
    managed: rules.managed(facts),
    approveRefusal: rules.approveRefusal(facts, words),
    confirmRefusal: rules.confirmRefusal(facts, words),
    paused: /^\s*(false|no|off|0)?\s*$/i.test(annotations[keys.paused] ?? "") ? undefined : annotations[keys.paused],
    lanes: annotations[keys.lanes],
    dependsOn: annotations[keys.dependsOn]?.split(/[\s,]+/).filter(Boolean).map((dependency) => dependency.replace(/\/\*$/, "")),
    owners: [...new Set(status.applications?.flatMap((entry) => entry.owner ?? []))],
  };
}

/** Names a list of Applications. The browser's own SHA-256 is absent where Argo CD is served without TLS. */
export function deletionDigest(names: string[]): string {
  return bytesToHex(sha256([...names].sort(compareText).join("\n")).slice(0, 16));
}
