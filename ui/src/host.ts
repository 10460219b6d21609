import type { Answer, Fault, HistoryLine, Request, SetView } from "./generated/types";

export interface SetKey {
  namespace: string;
  name: string;
}

export type Action = "pause" | "resume" | "refresh" | "approve" | "confirm" | "rollback" | "promote";

/** A set as a host could read it. */
export interface ShownSet extends SetView {
  /** What Argo CD tells of a set whose entries cannot be read. */
  fallback?: Fallback;
  /** Why the host can send no request for this set. */
  readOnly?: string;
}

export interface Fallback {
  applications: { name: string; health: string; sync: string }[];
  failures: FailureLine[];
  /** Counts the failures that the set's Event has no room for. */
  more?: string;
}

/** A failure as an Event tells it. The text starts with the entry's name, and has its origin and message. */
export interface FailureLine {
  stage: string;
  reason: string;
  text: string;
}

/** What the interface needs from the page that it runs in. */
export interface Host {
  /** Reports one set, or all without their entries, after each change. It ends only by a fault or the signal. */
  follow(key: SetKey | undefined, report: (sets: ShownSet[] | RequestError) => void, signal: AbortSignal): Promise<void>;
  /** Fails if the user may not take the action. */
  checkRight(set: SetKey, action: Action): Promise<void>;
  act(set: ShownSet, action: Action, request: Request): Promise<Answer>;
  history(set: ShownSet): Promise<HistoryLine[]>;
  /** The address of Argo CD, or nothing. */
  argoCDURL: string;
  /** Explains an empty list. */
  noSets: string;
  /** What the host can never know of a verdict. */
  caveat?: string;
}

export class RequestError extends Error implements Fault {
  /** The code is an HTTP status, or zero without a reply. */
  constructor(readonly code: number, message: string) {
    super(message);
  }

  static from(thrown: unknown): RequestError {
    return thrown instanceof RequestError ? thrown : new RequestError(0, thrown instanceof Error ? thrown.message : String(thrown));
  }

  get refused(): boolean {
    return this.code === 401 || this.code === 403;
  }
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
