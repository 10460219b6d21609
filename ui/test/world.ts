import assert from "node:assert/strict";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";
import type { StoredSet } from "../src/extension/api";

/** Only a test that fails waits this long. */
export const patience = 180_000;

export const setsPath = (namespace: string) => `/apis/argoproj.io/v1alpha1/namespaces/${namespace}/applicationsets`;
export const applicationsPath = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";

function findChromium(): string {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  return process.env.CHROMIUM ?? candidates.find(existsSync) ?? assert.fail("put chromium on the PATH, or its path in CHROMIUM");
}

/** The sandbox and a browser. Programs get a home of their own, so none reads the user's kubeconfig. */
export class World {
  /** The address that the sandbox printed. */
  address = "";
  private home = mkdtempSync(join(tmpdir(), "appsetstatus-ui-"));
  private kubeconfig = join(this.home, "none");
  /** The address of a proxy to the API server, which needs no credentials. */
  api = "";
  private programs: ChildProcess[] = [];
  private browser?: Browser;

  async start(): Promise<void> {
    const { output } = await this.run(".build/sandbox", [], /(http:\S+token=\w+)[^]*KUBECONFIG=(\S+)\n/);
    this.address = output[1] ?? "";
    this.kubeconfig = output[2] ?? "";
    this.api = `http://${(await this.run("kubectl", ["proxy", "--port=0"], /on (\S+)\n/)).output[1] ?? ""}`;
    this.browser = await chromium.launch({ executablePath: findChromium(), timeout: patience, args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    for (const program of this.programs.reverse()) {
      if (program.kill()) await once(program, "exit");
    }
    rmSync(this.home, { recursive: true, force: true });
  }

  /** Starts a program, and returns once its output matches. */
  run(command: string, args: string[], started: RegExp): Promise<{ program: ChildProcess; output: RegExpExecArray }> {
    const env = { PATH: process.env.PATH, HOME: this.home, TMPDIR: this.home, KUBECONFIG: this.kubeconfig };
    const program = spawn(command, args, { env, stdio: ["ignore", "pipe", "inherit"] });
    this.programs.push(program);
    return new Promise((resolve, reject) => {
      let printed = "";
      program.stdout.on("data", (chunk: Buffer) => {
        printed += chunk.toString();
        const output = started.exec(printed);
        if (output) resolve({ program, output });
      });
      program.on("error", reject).on("exit", () => reject(new Error(`${command} ended:\n${printed}`)));
    });
  }

  /** Starts appsetstatus ui. */
  async serve(...flags: string[]): Promise<{ program: ChildProcess; address: string }> {
    const { program, output } = await this.run(".build/appsetstatus", ["ui", "--port=0", "--argocd-url=https://argocd.example.com/", ...flags], /(http:\S+)\n/);
    return { program, address: output[1] ?? "" };
  }

  /** Runs a visit in a browser profile of its own. An error that nothing in the page catches fails it. */
  async visit(address: string, steps: (page: Page) => Promise<void>, options: BrowserContextOptions = {}): Promise<void> {
    const context = await (this.browser ?? assert.fail("not started")).newContext(options);
    context.setDefaultTimeout(patience);
    const page = await context.newPage();
    const errors: Error[] = [];
    page.on("pageerror", (error) => errors.push(error));
    try {
      await page.goto(address);
      await steps(page);
      assert.deepEqual(errors, []);
    } catch (error) {
      console.error(await page.locator("body").innerText());
      throw error;
    } finally {
      await context.close();
    }
  }

  async request<T>(method: string, path: string, body?: unknown): Promise<T> {
    const headers = { "Content-Type": method === "PATCH" ? "application/merge-patch+json" : "application/json" };
    const response = await fetch(this.api + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  set(name: string, namespace = "argocd"): Promise<StoredSet> {
    return this.request("GET", `${setsPath(namespace)}/${name}`);
  }

  patchSet(name: string, patch: unknown, namespace = "argocd"): Promise<StoredSet> {
    return this.request("PATCH", `${setsPath(namespace)}/${name}`, patch);
  }

  /** Creates a set with an Application for each name that its generators give. */
  createSet(metadata: { name: string; namespace?: string; annotations?: Record<string, string> }, generators: unknown[]): Promise<StoredSet> {
    const source = { repoURL: "https://git.example.com/platform.git", targetRevision: "v0.1.0", path: "baseline" };
    const destination = { server: "https://kubernetes.default.svc", namespace: "{{.name}}" };
    const syncPolicy = { automated: {}, syncOptions: ["CreateNamespace=true"] };
    const template = { metadata: { name: "{{.name}}" }, spec: { project: "default", source, destination, syncPolicy } };
    const spec = { goTemplate: true, goTemplateOptions: ["missingkey=error"], generators, template };
    return this.request("POST", setsPath(metadata.namespace ?? "argocd"), { apiVersion: "argoproj.io/v1alpha1", kind: "ApplicationSet", metadata, spec });
  }

  /** Makes a set whose deletions of all but its first Application wait for a confirmation. */
  async holdDeletions(name: string, applications: string[], annotations: Record<string, string> = {}): Promise<void> {
    await this.createSet({ name, annotations: { "appsetstatus.io/max-deletions": "1", ...annotations } }, listOf(applications));
    await until(async () => (await this.set(name)).status?.summary?.ready === applications.length);
    await this.patchSet(name, { spec: { generators: listOf(applications.slice(0, 1)) } });
  }

  async applications(): Promise<string[]> {
    const { items } = await this.request<{ items: StoredSet[] }>("GET", applicationsPath);
    return items.map((item) => item.metadata.name);
  }
}

export function listOf(names: string[]): unknown[] {
  return [{ list: { elements: names.map((name) => ({ name })) } }];
}

export async function until(check: () => Promise<boolean> | boolean): Promise<void> {
  const deadline = Date.now() + patience;
  while (!(await check())) {
    assert.ok(Date.now() < deadline, `it never came true: ${check.toString()}`);
    await sleep(100);
  }
}

export function card(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

export async function shows(within: Page | Locator, ...texts: (string | RegExp)[]): Promise<void> {
  for (const text of texts) await within.getByText(text).first().waitFor();
}

export function press(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole("button", { name, exact: true }).click();
}

/** Waits until the rows of a table start with these names, in this order. */
export async function lists(within: Page | Locator, names: string[]): Promise<void> {
  const listed = async () => (await within.getByRole("rowheader").allInnerTexts()).map((text) => text.split("\n")[0]);
  await until(async () => (await listed()).join() === names.join()).catch(async () => assert.deepEqual(await listed(), names));
}
