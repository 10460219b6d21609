import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Health, Metadata, StoredSet } from "../../src/extension/api";
import { setsPath, type World } from "../world";

const pathOf = (kind: string) => `/apis/appsetstatus.io/v1alpha1/namespaces/argocd/${kind.toLowerCase()}s`;
const page = '<!doctype html><base href="/cd/"><div id="app"></div><script defer src="shell.js"></script><script defer src="extensions.js"></script>';

class Denied extends Error {}

/** Argo CD's own endpoints for sets know nothing of our status fields. */
function typed({ metadata, status }: StoredSet): StoredSet {
  return { metadata, status: { conditions: status?.conditions, resources: status?.resources } };
}

/** A mock of the endpoints of Argo CD that the extension uses, below the path /cd/, over the sandbox. Its one parent is root. */
export class MockArgoCD {
  address = "";
  mayReadParent = true;
  mayReadSets = true;
  mayReadProjects = true;
  mayAct = true;
  /** The spec of the request that the next action makes. */
  request: Record<string, unknown> | undefined;
  /** The actions that were run, as NAME SET PARAMETERS. */
  ran: string[] = [];
  health: Record<string, Health> = {};
  /** Changes a set on its way through the parent. */
  alter = (set: StoredSet): unknown => set;

  private server = createServer((request, response) => {
    this.answer(request).then(
      (body) => response.end(typeof body === "string" ? body : JSON.stringify(body)),
      (error: unknown) => response.writeHead(error instanceof Denied ? 403 : 500).end(JSON.stringify({ message: error instanceof Denied ? "permission denied" : String(error) })),
    );
  });

  constructor(private readonly world: World) {}

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.address = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/cd/`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage): Promise<unknown> {
    const { pathname, searchParams } = new URL(request.url ?? "", this.address);
    if (pathname === "/cd/shell.js") return readFileSync(".build/shell.js", "utf8");
    if (pathname === "/cd/extensions.js") return readFileSync("../internal/cli/webui/dist/extension-appsetstatus.js", "utf8");
    const [, kind, name = "", rest = ""] = /^\/cd\/api\/v1\/(\w+)\/?([^/]*)\/?(.*)/.exec(pathname) ?? [];
    if (kind === "applicationsets") return this.answerOfSets(name, rest);
    if (kind === "projects" && !this.mayReadProjects) throw new Denied();
    if (rest === "events") return this.events(kind === "projects" ? "AppProject" : "Application", name);
    if (kind !== "applications") return page;
    if (!name) return { items: Object.entries(this.health).map(([name, health]) => ({ metadata: { namespace: "argocd", name }, status: { health } })) };
    if (name !== "root" || !this.mayReadParent) throw new Denied();
    return this.answerOfParent(rest, searchParams, request);
  }

  private events(kind: string, name: string): Promise<unknown> {
    return this.world.request("GET", `/api/v1/namespaces/argocd/events?fieldSelector=involvedObject.kind=${kind},involvedObject.name=${name}`);
  }

  private async nodes(kind: string): Promise<unknown[]> {
    const { items } = await this.world.request<{ items: { metadata: Metadata & { ownerReferences: unknown } }[] }>("GET", pathOf(kind));
    return items.map(({ metadata }) => ({ ...metadata, group: "appsetstatus.io", version: "v1alpha1", kind, parentRefs: metadata.ownerReferences }));
  }

  private async createRequest(name: string, spec: Record<string, unknown>): Promise<void> {
    const { uid } = (await this.world.set(name)).metadata;
    const ownerReferences = [{ apiVersion: "argoproj.io/v1alpha1", kind: "ApplicationSet", name, uid, controller: true }];
    const metadata = { generateName: `${name}-`, labels: { "appsetstatus.io/set-uid": uid }, ownerReferences };
    await this.world.request("POST", pathOf("ApplicationSetRequest"), { apiVersion: "appsetstatus.io/v1alpha1", kind: "ApplicationSetRequest", metadata, spec: { ...spec, by: "Argo CD" } });
  }

  private async answerOfSets(name: string, rest: string): Promise<unknown> {
    if (!name) return { items: this.mayReadSets ? (await this.world.request<{ items: StoredSet[] }>("GET", setsPath("argocd"))).items.map(typed) : null };
    if (!this.mayReadSets) throw new Denied();
    if (rest === "events") return this.events("ApplicationSet", name);
    return typed(await this.world.set(name));
  }

  private async answerOfParent(rest: string, query: URLSearchParams, request: IncomingMessage): Promise<unknown> {
    const name = query.get("resourceName") ?? "";
    switch (rest) {
      case "resource":
        return { manifest: JSON.stringify(query.get("kind") === "ApplicationSet" ? this.alter(await this.world.set(name)) : await this.world.request("GET", `${pathOf(query.get("kind") ?? "")}/${name}`)) };
      case "resource-tree":
        return { nodes: [...await this.nodes("ApplicationSetReport"), ...await this.nodes("ApplicationSetRequest")] };
      case "resource/actions":
        return { actions: ["pause", "resume", "refresh", "approve", "confirm", "rollback", "promote"].map((action) => ({ name: action })) };
      case "resource/actions/v2": {
        const run = (await json(request)) as { action: string; resourceName: string; resourceActionParameters: { name: string; value: string }[] };
        if (!this.mayAct) throw new Denied();
        if (run.resourceActionParameters.some(({ name }) => name === "probe")) throw new Error("you may run this action");
        if (this.request) await this.createRequest(run.resourceName, this.request);
        this.ran.push([run.action, run.resourceName, ...run.resourceActionParameters.map(({ name, value }) => `${name}=${value}`)].join(" "));
        return {};
      }
      default:
        throw new Error(`no endpoint ${rest}`);
    }
  }
}
