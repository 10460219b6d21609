import type { Report, StoredSet } from "../src/extension/api";
import type { Rules, Verdict } from "../src/generated/types";

/** A set as it is stored, with what the Go code makes of it. */
export interface Case {
  set: StoredSet;
  /** Null if they may not be read. */
  reports: Report[] | null;
  verdict: Verdict;
  rules: Rules;
  entries: string[];
  holders: Record<string, { name: string; why: string }>;
  digest: string;
}

export type RemedyCase = [reason: string, application: string, remedy: string];
