import assert from "node:assert/strict";
import { after, afterEach, before, beforeEach, test } from "node:test";
import type { Application } from "../src/extension/Team";
import { MockArgoCD } from "./argocd/server";
import { applicationsPath, card, listOf, lists, press, shows, until, World } from "./world";

const world = new World();
let argo: MockArgoCD;

const trackedBy = (name: string) => ({ "argocd.argoproj.io/tracking-id": `root:argoproj.io/ApplicationSet:argocd/${name}` });

before(async () => {
  await world.start();
  for (const name of ["teams", "payments", "regions"]) await world.patchSet(name, { metadata: { annotations: trackedBy(name) } });
});
after(() => world.stop());
beforeEach(() => (argo = new MockArgoCD(world)).start());
afterEach(() => argo.stop());

/** The address of a set's tab: on its own page, or in the tree of its parent. */
async function tabOf(name: string, where: "own" | "parent" = "own"): Promise<string> {
  const { namespace, uid } = (await world.set(name)).metadata;
  const resource = { metadata: { namespace, name, uid } };
  const application = where === "own" ? resource : { metadata: { namespace, name: "root", uid: "of root" } };
  return `${argo.address}applications?tab=${encodeURIComponent(JSON.stringify({ resource, application }))}`;
}

test("the page of all sets has the counts of those with a parent", () => world.visit(`${argo.address}appsetstatus`, async (page) => {
  await shows(page.getByRole("row", { name: /^teams/ }), "4 failed · 1 ready");
  await lists(page, ["teams", "regions", "payments", "shop"]);
  await shows(page.getByRole("row", { name: /^shop/ }), "Ready", "3 of 3 Applications ready");
  await page.getByRole("link", { name: "regions" }).click();
  await shows(card(page, "Rollout"), "2 of 3 clusters done");
  assert.equal(page.url(), `${argo.address}appsetstatus#set=argocd/regions`);
}));

test("the tab on a set's own page reads through the parent", async () => world.visit(await tabOf("teams"), async (page) => {
  await shows(card(page, "Causes"), "MissingParameter", "Add the parameter at the origin");
  await shows(page.getByRole("row", { name: /^ledger/ }), "teams/ledger.yaml");
  assert.equal(await page.getByRole("link", { name: "web", exact: true }).getAttribute("href"), `${argo.address}applications/argocd/web`);
}));

test("the tab in the parent's tree needs no right on the set, and follows it", async () => {
  argo.mayReadSets = false;
  await world.visit(await tabOf("regions", "parent"), async (page) => {
    await shows(card(page, "Rollout"), "ap-south-crds");
    await page.getByLabel("Filter by owner").selectOption("web");
    await page.evaluate(() => history.replaceState(null, "", location.pathname + location.search));
    await world.patchSet("regions", { metadata: { annotations: { "appsetstatus.io/paused": "for the night" } } });
    await shows(card(page, "Verdict"), "for the night");
    assert.equal(await page.getByLabel("Filter by owner").inputValue(), "web", "the filter outlasts an address that Argo CD rewrites");
  });
  await world.visit(`${argo.address}appsetstatus`, (page) => shows(page, "no ApplicationSet that you may read"));
  await world.visit(await tabOf("regions"), (page) => shows(page.getByRole("alert"), "The request was refused", "permission denied"));
});

test("without the parent, conditions and Events give the causes", async () => {
  argo.mayReadParent = false;
  await world.visit(await tabOf("teams"), async (page) => {
    await shows(page, "teams: Stalled", "you may not read the Application root");
    await shows(card(page, "Stages"), "TemplateRendered", "Add the parameter at the origin");
    await shows(card(page, "Failures"), "ProjectNotFound", 'no AppProject "finance"', "Create the AppProject", "teams/ledger.yaml");
    await shows(page, "The warnings, and the stages of each Application, are missing");
    await shows(card(page, "Applications that exist"), "reports");
    assert.equal(await page.getByRole("button", { name: "Pause" }).count(), 0);
  });
  await world.visit(await tabOf("shop"), (page) => shows(page, "shop: Ready", "an Application that deploys the set, and none does"));
});

/** Makes a set whose rows need the parameter dir, and returns a function that replaces the rows. */
async function createTeamSet(name: string, ...names: string[]): Promise<(...elements: unknown[]) => Promise<unknown>> {
  await world.createSet({ name }, listOf(names));
  await until(async () => (await world.set(name)).status?.summary?.ready === names.length);
  return (...elements) => world.patchSet(name, { spec: { generators: [{ list: { elements } }], template: { spec: { source: { path: "{{.dir}}" } } } } });
}

async function pageOfApplication(name: string): Promise<string> {
  const { metadata: { namespace, uid, ownerReferences }, spec } = await world.request<Application>("GET", `${applicationsPath}/${name}`);
  return `${argo.address}applications?application=${encodeURIComponent(JSON.stringify({ metadata: { namespace, name, uid, ownerReferences }, spec }))}`;
}

test("without a parent, a Healthy Application that fails has no tick, and a cause that has ended is gone", async () => {
  const setRows = await createTeamSet("alone", "kiosk", "till");
  await setRows({ name: "kiosk" }, { name: "till" });
  await world.visit(await tabOf("alone"), async (page) => {
    await shows(card(page, "Failures"), "kiosk from generators[0].list", "till from generators[0].list");
    const kiosk = card(page, "Applications that exist").getByRole("listitem").filter({ hasText: "kiosk" });
    await shows(kiosk, "Healthy");
    assert.deepEqual(await kiosk.locator("svg title").allTextContents(), ["Failed"]);
    await setRows({ name: "kiosk", dir: "baseline" }, { name: "till", dir: "baseline" }, { name: "Bad_Name", dir: "baseline" });
    await shows(card(page, "Failures"), "InvalidName");
    assert.doesNotMatch(await card(page, "Failures").innerText(), /MissingParameter/);
    assert.equal(await card(page, "Applications that exist").locator(".aps-ready").count(), 0);
  });
});

test("an Application's own page shows its stages to a team with no right on the set", async () => {
  argo.mayReadSets = argo.mayReadParent = false;
  const setRows = await createTeamSet("shared", "ours", "theirs");
  await setRows({ name: "ours" }, { name: "theirs" }, { name: "planned" });
  const address = await pageOfApplication("ours");
  await world.visit(address, async (page) => {
    await shows(card(page, "ApplicationSet"), "1 failing row of this project");
    await press(page, "MissingParameter");
    await shows(card(page, "ours in the ApplicationSet shared"), "ours from generators[0].list", 'no parameter "dir"', "Add the parameter at the origin");
    assert.deepEqual(await page.getByRole("list", { name: "Stages" }).getByRole("listitem").allInnerTexts(),
      ["ParametersGenerated: passed", "TemplateRendered: failed", "ResourcesApplied: not reached", "Ready: not reached"]);
    await shows(card(page, "Rows of this project without an Application"), "planned from");
    assert.doesNotMatch(await page.locator("body").innerText(), /theirs/);

    argo.mayReadProjects = false;
    await setRows({ name: "ours", dir: "baseline" }, { name: "theirs", dir: "baseline" });
    await shows(page, "TemplateRendered: no failure reported", "The project's Events are missing");
    await shows(card(page, "ApplicationSet"), "No failure reported");
    assert.equal(await page.locator(".aps-ready").count(), 0, "the lack of an Event proves nothing");
  });
});

test("the entries of a large set come from its reports", async () => {
  const names = Array.from({ length: 600 }, (_, i) => `site-${i + 1000}`);
  await world.createSet({ name: "large", annotations: { ...trackedBy("large"), "appsetstatus.io/paused": "to create nothing" } }, listOf(names));
  await world.visit(await tabOf("large"), async (page) => {
    await shows(page, "1 to 50 of 600");
    assert.ok((await world.set("large")).status?.summary?.omitted);
    await press(page, "Next");
    await shows(page, "51 to 100 of 600");
    await page.getByRole("searchbox").fill("site-1599");
    await lists(page, ["site-1599"]);
  });
  await world.visit(`${argo.address}appsetstatus`, async (page) => {
    await page.getByPlaceholder("Any owner").fill("unlisted");
    await until(async () => (await page.getByRole("link", { name: "teams", exact: true }).count()) === 0);
    await shows(page.getByRole("table"), "large");
  });
});

test("the buttons run the resource actions with what was shown, and show the controller's answer", async () => {
  await world.holdDeletions("sites", ["stays", "old-b", "old-a"], trackedBy("sites"));
  const release = (await world.set("payments")).status?.applications?.[0]?.rollout?.approval?.release ?? "none";
  await world.visit(await tabOf("sites"), async (page) => {
    argo.request = { action: "Confirm", deletions: "of another list" };
    await press(page, "Review and confirm");
    await press(page.getByRole("dialog"), "Delete");
    await shows(page, "The request was refused", "these are not the deletions that the set holds now");
    await press(page, "Dismiss");
    argo.request = { action: "Pause", reason: "ticket 4711" };
    await press(page, "Pause");
    await page.getByRole("dialog").getByRole("textbox").fill("ticket 4711");
    await page.keyboard.press("Enter");
    await shows(page.locator(".aps-outcome"), "Paused the set: ticket 4711 (Argo CD)");
    await press(page, "Show the history");
    await shows(card(page, "History"), "Confirm was refused", "Paused the set", "by Argo CD, unverified");
  });
  await world.visit(await tabOf("payments", "parent"), async (page) => {
    argo.request = undefined;
    await press(page, "Review and approve");
    await press(page.getByRole("dialog"), "Approve");
    await shows(page, "no controller has answered");
    assert.equal(await page.locator(".aps-outcome .aps-ready").count(), 0);
  });
  const digest = (await world.set("sites")).status?.heldDeletions?.digest ?? "none";
  assert.deepEqual(argo.ran, [`confirm sites digest=${digest}`, "pause sites reason=ticket 4711", `approve payments release=${release}`]);
});

test("a missing right is told before any dialog", async () => {
  argo.mayAct = false;
  await world.visit(await tabOf("payments"), async (page) => {
    await press(page, "Review and approve");
    await shows(page, "action/argoproj.io/ApplicationSet/approve on the Application root");
    assert.equal(await page.getByRole("dialog").count(), 0);
  });
});

test("a status that has not followed an Application does not read Ready", async () => {
  argo.health = { cart: { status: "Degraded", lastTransitionTime: "2020-01-01T00:00:00Z" } };
  await world.visit(await tabOf("shop"), (page) => shows(page, "shop: Stale", "cart is Degraded, and the status has not followed"));
});

test("a fault stays inside the tab", async () => {
  argo.alter = (set) => ({ ...set, status: { ...set.status, sources: 7 } });
  await world.visit(await tabOf("teams", "parent"), async (page) => {
    await shows(page, "appsetstatus cannot show this", "The rest of Argo CD");
    argo.alter = (set) => set;
    await press(page, "Try again");
    await shows(page, "teams: Stalled");
    argo.stop();
    await shows(page, "No updates arrive", "teams: Stale", "The rest of Argo CD");
  });
});
