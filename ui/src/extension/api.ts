import type { Shard, Status } from "../generated/types";
import { RequestError, type SetKey } from "../host";

const timeoutMilliseconds = 30_000;

export interface Metadata extends SetKey {
  uid: string;
  resourceVersion?: string;
  generation?: number | string;
  deletionTimestamp?: string;
  annotations?: Record<string, string>;
  labels?: Record<string, string>;
}

/** A set as the cluster has it. Argo CD's own endpoints for sets drop our status fields, but for the conditions. */
export interface StoredSet {
  metadata: Metadata;
  status?: Partial<Status> & { resources?: { name: string; status?: string; health?: { status?: string } }[] };
}

export interface Report {
  status?: Status;
  shard?: Shard;
}

/** An Application that deploys a set. Without a namespace, it is in Argo CD's own. */
export interface Parent {
  name: string;
  namespace?: string;
}

export interface TreeNode {
  group?: string;
  version: string;
  kind: string;
  namespace: string;
  name: string;
  resourceVersion?: string;
  parentRefs?: { uid?: string }[];
}

export interface StoredRequest {
  metadata: { name: string; creationTimestamp: string };
  spec: { action: string; by?: string };
  status?: { result?: "Done" | "Refused"; message?: string; sequence?: number; verified?: boolean };
}

export interface Health {
  status?: string;
  lastTransitionTime?: string;
}

export interface Event {
  metadata: { labels?: Record<string, string> };
  type?: string;
  reason?: string;
  message?: string;
  lastTimestamp?: string | null;
}

type Query = Record<string, string | undefined>;

/** Sends the user's own session cookie, to wherever Argo CD's base element says that it is served. */
async function call<T>(path: string, query: Query = {}, body?: unknown): Promise<T> {
  const address = new URL(`api/v1/${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value) address.searchParams.set(name, value);
  }
  const post = body === undefined ? {} : { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, { ...post, signal: AbortSignal.timeout(timeoutMilliseconds) });
  if (response.ok) return (await response.json()) as T;
  const fault = (await response.json().catch(() => ({}))) as { message?: string };
  throw new RequestError(response.status, `Argo CD answered: ${fault.message ?? response.status}`);
}

const setPath = ({ name }: SetKey) => `applicationsets/${encodeURIComponent(name)}`;
const parentPath = ({ name }: Parent) => `applications/${encodeURIComponent(name)}`;

function resourceQuery(parent: Parent, { group, version, kind, namespace, name }: TreeNode): Query {
  return { appNamespace: parent.namespace, group, version, kind, namespace, resourceName: name };
}

export function nodeOf({ namespace, name }: SetKey): TreeNode {
  return { group: "argoproj.io", version: "v1alpha1", kind: "ApplicationSet", namespace, name };
}

export async function listSets(): Promise<StoredSet[]> {
  return (await call<{ items?: StoredSet[] | null }>("applicationsets")).items ?? [];
}

export function getSet(key: SetKey): Promise<StoredSet> {
  return call(setPath(key), { appsetNamespace: key.namespace });
}

async function listEvents(path: string, query?: Query): Promise<Event[]> {
  return (await call<{ items?: Event[] | null }>(`${path}/events`, query)).items ?? [];
}

export const listSetEvents = (key: SetKey) => listEvents(setPath(key), { appsetNamespace: key.namespace });
export const listApplicationEvents = (key: SetKey) => listEvents(parentPath(key), { appNamespace: key.namespace });
export const listProjectEvents = (name: string) => listEvents(`projects/${encodeURIComponent(name)}`);

export async function getResource<T>(parent: Parent, node: TreeNode): Promise<T> {
  const { manifest } = await call<{ manifest: string }>(`${parentPath(parent)}/resource`, resourceQuery(parent, node));
  return JSON.parse(manifest) as T;
}

/** Returns the objects of one of our kinds that a set owns. */
export async function listOwned(parent: Parent, set: SetKey & { uid: string }, kind: string): Promise<TreeNode[]> {
  const { nodes } = await call<{ nodes?: TreeNode[] | null }>(`${parentPath(parent)}/resource-tree`, { appNamespace: parent.namespace });
  const isOwn = (node: TreeNode) => node.namespace === set.namespace && node.parentRefs?.some(({ uid }) => uid === set.uid);
  return (nodes ?? []).filter((node) => node.group === "appsetstatus.io" && node.kind === kind && isOwn(node));
}

export async function listActions(parent: Parent, key: SetKey): Promise<string[]> {
  const { actions } = await call<{ actions?: { name: string }[] | null }>(`${parentPath(parent)}/resource/actions`, resourceQuery(parent, nodeOf(key)));
  return (actions ?? []).map((action) => action.name);
}

export async function runAction(parent: Parent, key: SetKey, action: string, parameters: Record<string, string>): Promise<void> {
  const resourceActionParameters = Object.entries(parameters).map(([name, value]) => ({ name, value }));
  await call(`${parentPath(parent)}/resource/actions/v2`, {}, { ...resourceQuery(parent, nodeOf(key)), action, resourceActionParameters });
}

/** Returns the health of each Application that the user may read, by NAMESPACE/NAME. */
export async function listHealth(): Promise<Map<string, Health>> {
  const fields = "items.metadata.name,items.metadata.namespace,items.status.health";
  const { items } = await call<{ items?: { metadata: SetKey; status?: { health?: Health } }[] | null }>("applications", { fields });
  return new Map((items ?? []).map(({ metadata, status }) => [`${metadata.namespace}/${metadata.name}`, status?.health ?? {}]));
}
