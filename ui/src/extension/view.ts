import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import type { Status } from "../generated/types";
import { annotations as keys } from "../generated/words";
import type { ShownSet } from "../host";
import { causeOf, urgency } from "../model/entries";
import { pauseOf } from "../model/sets";
import { compareText } from "../model/text";
import type { Metadata, Report, StoredSet } from "./api";
import { recordedVerdict, rulesOf } from "./rules";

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

function pageOf({ namespace, name, annotations }: Metadata): string {
  const [parent] = annotations?.["argocd.argoproj.io/tracking-id"]?.split(":") ?? [];
  if (!parent) return `/applicationsets/${namespace}/${name}`;
  return `/applications/${parent.split("_").map(encodeURIComponent).join("/")}?node=${encodeURIComponent(`argoproj.io/ApplicationSet/${namespace}/${name}/0`)}`;
}

/** The reports are absent if they could not be read. */
export function viewOf(set: StoredSet, reports?: Report[]): ShownSet {
  const { namespace, name, uid, annotations = {} } = set.metadata;
  const status = assemble(set, reports ?? []);
  const verdict = recordedVerdict(set.metadata, status, !reports);
  return {
    namespace, name, uid, status,
    ...verdict,
    ...rulesOf(verdict, status, !reports),
    paused: pauseOf(status) ?? (/^\s*(false|no|off|0)?\s*$/i.test(annotations[keys.paused] ?? "") ? undefined : annotations[keys.paused]),
    page: pageOf(set.metadata),
    lanes: annotations[keys.lanes],
    dependsOn: annotations[keys.dependsOn]?.split(/[\s,]+/).filter(Boolean).map((dependency) => dependency.replace(/\/\*$/, "")),
    owners: [...new Set(status.applications?.flatMap((entry) => entry.owner ?? []))],
  };
}

/** Names a list of Applications. The browser's own SHA-256 is absent where Argo CD is served without TLS. */
export function deletionDigest(names: string[]): string {
  return bytesToHex(sha256([...names].sort(compareText).join("\n")).slice(0, 16));
}
