import { RequestError, type SetKey, type ShownSet } from "../host";
import { count } from "../model/text";
import { getResource, listOwned, nodeOf, type Metadata, type Parent, type Report, type StoredSet, type TreeNode } from "./api";
import { viewOf } from "./view";

/** Argo CD's tree may miss a change, so no shard is trusted for longer. */
const shardMilliseconds = 30_000;

/** Finds the Application that deploys a set, by either of Argo CD's ways to track a resource. */
export function parentOf({ namespace, name, annotations, labels }: Metadata): Parent | undefined {
  const [tracker, ...tracked] = annotations?.["argocd.argoproj.io/tracking-id"]?.split(":") ?? [];
  // The annotation may have been copied from another resource.
  const instance = tracked.join(":") === `argoproj.io/ApplicationSet:${namespace}/${name}` ? tracker : undefined;
  const [first, second] = (instance ?? labels?.["argocd.argoproj.io/instance"] ?? labels?.["app.kubernetes.io/instance"])?.split("_") ?? [];
  if (!first) return undefined;
  return second ? { namespace: first, name: second } : { name: first };
}

export interface Reading {
  stored: StoredSet;
  shown: ShownSet;
}

/** Reads a set and its reports as resources of its parent, which is the only way to our status fields. */
export class ParentReader {
  private shards = new Map<string, { version?: string; readAt: number; report: Report }>();

  constructor(private readonly withShards: boolean) {}

  async read(parent: Parent, key: SetKey): Promise<Reading> {
    const stored = await getResource<StoredSet>(parent, nodeOf(key));
    const hasStatus = (stored.status?.observedGeneration ?? 0) > 0;
    const lacksShards = this.withShards && Boolean(stored.status?.summary?.omitted);
    if (hasStatus && !lacksShards) return { stored, shown: viewOf(stored, []) };

    const reports = await this.readReports(parent, stored).catch((thrown: unknown) => RequestError.from(thrown));
    const found = reports instanceof RequestError ? [] : reports;
    // That Argo CD shows no report does not mean that there is none.
    const shown = viewOf(stored, found.length > 0 ? found : undefined);
    const why = reports instanceof RequestError ? reports.message : `Argo CD does not list them under the Application ${parent.name}`;
    const { observedGeneration, summary } = shown.status;
    if (observedGeneration <= 0 && shown.phase !== "NoStatus") {
      shown.notes = [`The warnings, and the stages of each Application, are missing, since they are in ApplicationSetReport objects. ${why}`];
    } else if (summary.omitted > 0) {
      shown.notes = [`${count(summary.omitted, "Application")} cannot be shown, since the ApplicationSetReport objects could not all be read. ${why}`];
    }
    return { stored, shown };
  }

  private async readReports(parent: Parent, { metadata }: StoredSet): Promise<Report[]> {
    const nodes = await listOwned(parent, metadata, "ApplicationSetReport");
    const wanted = nodes.filter((node) => this.withShards || !/-shard-\d+$/.test(node.name));
    return Promise.all(wanted.map((node) => this.readReport(parent, node)));
  }

  private async readReport(parent: Parent, node: TreeNode): Promise<Report> {
    const known = this.shards.get(node.name);
    if (known && known.version === node.resourceVersion && Date.now() - known.readAt < shardMilliseconds) return known.report;
    const report = await getResource<Report>(parent, node);
    if (report.shard) this.shards.set(node.name, { version: node.resourceVersion, readAt: Date.now(), report });
    return report;
  }
}
