export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** The messages of the commands start in lower case, and may lack a full stop. */
export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

export function age(since: string, now: number): string {
  const seconds = Math.max(0, (now - Date.parse(since)) / 1000);
  if (seconds < 60) return "under a minute";
  if (seconds < 2 * 3600) return count(Math.floor(seconds / 60), "minute");
  return seconds < 48 * 3600 ? count(Math.floor(seconds / 3600), "hour") : count(Math.floor(seconds / 86400), "day");
}

export function shortRevision(revision: string): string {
  return revision.replace(/\b([0-9a-f]{7})[0-9a-f]{33}(?:[0-9a-f]{24})?\b/g, "$1");
}

export function isWebAddress(address: string): boolean {
  return /^https?:\/\//i.test(address);
}

/** Reports whether Kubernetes would allow the name. */
export function validName(name: string): boolean {
  return name.length <= 253 && name.split(".").every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
}

/** Orders as Go does, for the names that Kubernetes allows. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

const collator = new Intl.Collator("en", { numeric: true });

/** Puts edge-2 before edge-10. */
export const compareNaturally = (a: string, b: string) => collator.compare(a, b);

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Returns a test for texts that have every word of a search. */
export function searchFor(search = ""): (lowerCaseText: string) => boolean {
  const words = search.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}
