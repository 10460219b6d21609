import { failureEvents } from "../generated/words";
import type { FailureLine } from "../host";
import type { Event } from "./api";

/** Reads the form in which the controller's Events have a failure: STAGE REASON: TEXT. */
export function parseFailure(line: string): FailureLine | undefined {
  const [, stage, reason, text] = /^(\w+) ([^\s:]+): (.*)$/.exec(line) ?? [];
  return stage && reason && text ? { stage, reason, text } : undefined;
}

/** Keeps the Events that the controller renews while their cause lasts, and has not cleared. */
export function lasting(events: Event[]): Event[] {
  return events.filter(({ type, metadata }) => type === "Warning" && metadata.labels?.[failureEvents.setLabel]);
}

/** Reports whether a controller that runs would have renewed the Event long ago. */
export function isOverdue({ lastTimestamp }: Event): boolean {
  return Date.now() - Date.parse(lastTimestamp ?? "") > 2000 * failureEvents.renewSeconds;
}
