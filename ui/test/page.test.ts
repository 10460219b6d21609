import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { after, before, test } from "node:test";
import type { Status } from "../src/generated/types";
import { card, listOf, lists, press, setsPath, shows, until, World } from "./world";

const world = new World();
before(() => world.start());
after(() => world.stop());

const pageOf = (set: string) => `${world.address}#set=${set}`;

/** Stores a status by hand, in a namespace that the controller does not serve. */
async function storeStatus(name: string, status: Partial<Status>): Promise<void> {
  await world.request("PATCH", `${setsPath("default")}/${name}/status`, { status });
}

const passed = (type: string, message = "") => ({ type, status: "True" as const, reason: type, message });
const readyStatus: Status = {
  observedGeneration: 1,
  summary: { total: 1, ready: 1, progressing: 0, failed: 0, omitted: 0 },
  applications: [{ name: "kept", conditions: ["ParametersGenerated", "TemplateRendered", "ResourcesApplied", "Ready"].map((type) => passed(type)) }],
  conditions: [passed("Observed", "generation 1"), passed("Ready", "1 of 1 Application ready")],
};

test("all sets come worst first, with counts and a cause, and can be searched and filtered", () => world.visit(world.address, async (page) => {
  await lists(page, ["teams", "regions", "payments", "shop"]);
  await shows(page.getByRole("row", { name: /^teams/ }), "Stalled", "4 failed · 1 ready", "InvalidParameters", /^for (under a|\d+) minute/);
  await page.getByRole("searchbox").fill("WAITINGFORAPPROVAL");
  await lists(page, ["payments"]);
  await press(page, "Clear filters");
  await press(page, /^Ready/);
  await lists(page, ["shop"]);
  await press(page, /^Ready/);
  await page.getByLabel("Filter by owner").selectOption("web");
  await lists(page, ["regions"]);
  await page.getByRole("link", { name: "regions" }).click();
  await lists(card(page, "Applications"), ["ap-south-workloads", "eu-west-workloads", "us-east-workloads"]);
  await shows(card(page, "Causes"), "Only those of web", "ap-south-workloads");
  assert.equal(await card(page, "Causes").getByRole("listitem").count(), 1, "the platform's failure is not this owner's");
  await press(page, "Ready 2");
  await lists(card(page, "Applications"), ["eu-west-workloads", "us-east-workloads"]);
  await page.goBack();
  await lists(page, ["regions"]);
}));

test("a set shows each cause with its remedy, and each Application with its stages", async () => {
  const { address } = await world.serve();
  await world.visit(`${address}#set=argocd/teams`, async (page) => {
    await shows(card(page, "Verdict"), "teams: Stalled", "4 of 5 Applications failed");
    await shows(card(page, "Causes"), "MissingParameter", 'no parameter "team"', "Add the parameter at the origin", "argocd app get argocd/reports");
    const ledger = page.getByRole("row", { name: /^ledger/ });
    await shows(ledger, "generators[0].git.files[teams/ledger.yaml]");
    assert.deepEqual(await ledger.locator("svg title").allTextContents(),
      ["ParametersGenerated: passed", "TemplateRendered: failed", "ResourcesApplied: not reached", "Ready: not reached"]);
    assert.equal(await ledger.getByRole("link").count(), 0, "it was never created");
    assert.equal(await page.getByRole("link", { name: "web", exact: true }).getAttribute("href"), "https://argocd.example.com/applications/argocd/web");

    await press(card(page, "Causes").getByRole("listitem").filter({ hasText: "ProjectNotFound" }), "1 Application");
    await lists(page, ["payroll"]);
    const link = page.url();
    assert.doesNotMatch(link, /token/);
    const other = await page.context().newPage();
    await other.goto(link);
    await lists(other, ["payroll"]);
  });
});

test("a rollout is a grid that shows what holds each cluster", () => world.visit(pageOf("argocd/regions"), async (page) => {
  const grid = card(page, "Rollout");
  await lists(grid, ["ap-south", "eu-west +1 more"]);
  await press(grid, "+1 more");
  await lists(grid, ["ap-south", "eu-west", "us-east"]);
  await shows(grid, "2 of 3 clusters done");
  const held = grid.getByRole("row", { name: /^ap-south/ });
  await shows(held.getByRole("cell").first(), "ap-south-crds", "InvalidSpecError");
  await press(held, "ap-south-crds");
  await lists(card(page, "Applications"), ["ap-south-crds"]);
  await held.getByRole("button", { name: "WaitingForWave" }).first().click();
  await lists(card(page, "Applications"), ["ap-south-operators"]);
}));

test("a lane is not done while its element fails, and lanes are in the order of their numbers", async () => {
  await world.createSet({ name: "edges", annotations: { "appsetstatus.io/sync-waves": "true", "appsetstatus.io/lanes": "label:site", "appsetstatus.io/paused": "to create nothing" } }, []);
  const elements = [{ name: "edge-10", wave: "0" }, { name: "edge-2", wave: "0" }, { name: "edge-3", wave: "soon" }];
  const metadata = { labels: { site: "{{.name}}" }, annotations: { "argocd.argoproj.io/sync-wave": "{{.wave}}" } };
  await world.patchSet("edges", { spec: { generators: [{ list: { elements } }], template: { metadata } } });
  await world.visit(pageOf("argocd/edges"), async (page) => {
    await shows(card(page, "Rollout"), "0 of 3 lanes done", "InvalidWave");
    await lists(card(page, "Rollout"), ["edge-3", "edge-2 +1 more"]);
  });
  await world.request("DELETE", `${setsPath("argocd")}/edges`);
});

test("it works by keyboard, in a narrow window and in the dark", () => world.visit(world.address, async (page) => {
  const tabTo = async (name: string) => {
    for (let presses = 0; await page.evaluate(() => document.activeElement?.textContent) !== name; presses++) {
      assert.ok(presses < 60, `${name} gets no focus`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  const fits = async () => assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page scrolls sideways");
  await shows(page, "regions");
  await fits();
  await tabTo("regions");
  await shows(page, "regions: ");
  await tabTo("Pause");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(await page.evaluate(() => document.activeElement?.textContent), "Pause");
  await tabTo("Details");
  await shows(page, "Pause this Application");
  await fits();
  assert.equal(await card(page, "Verdict").evaluate((element) => getComputedStyle(element).backgroundColor), "rgb(48, 50, 55)");
}, { viewport: { width: 360, height: 700 }, colorScheme: "dark" }));

test("a set and an Application are paused and resumed, and a set is refreshed", () => world.visit(pageOf("argocd/shop"), async (page) => {
  const dialog = page.getByRole("dialog");
  const pauses = async () => (await world.set("shop")).status?.pauses;
  await press(page, "Pause");
  await dialog.getByRole("textbox").fill("ticket 4711");
  await press(dialog, "Pause");
  await shows(card(page, "Verdict"), "ticket 4711 (");
  await press(page, "Resume");
  await press(dialog, "Resume");
  await shows(page, "Resumed the set");
  assert.equal(await pauses(), undefined);

  await press(page, "Details of cart");
  await press(page, "Pause this Application");
  await press(dialog, "Pause");
  await shows(page, "Paused the Application cart", "the Application is paused");
  assert.match((await pauses())?.[0]?.reason ?? "", /^no reason was given/);
  await press(page, "Resume this Application");
  await press(dialog, "Resume");
  await shows(page, "Resumed the Application cart");

  const { resourceVersion } = (await world.set("shop")).metadata;
  await press(page, "Refresh");
  await shows(page, "A refresh of shop is asked for", "shop: Ready");
  assert.notEqual((await world.set("shop")).metadata.resourceVersion, resourceVersion);
}));

test("an approval is only for the release that was shown", () => world.visit(pageOf("argocd/payments"), async (page) => {
  const dialog = page.getByRole("dialog");
  await press(page, "Review and approve");
  await shows(dialog, "payments-production", "the Application is created");
  const first = await dialog.locator("code").innerText();

  await world.patchSet("payments", { spec: { template: { spec: { source: { targetRevision: "v2" } } } } });
  await shows(dialog, "This has changed since it was shown", first);
  assert.ok(await dialog.getByRole("button", { name: "Approve" }).isDisabled());
  await press(dialog, "Cancel");
  assert.ok(!(await world.applications()).includes("payments-production"));

  await press(page, "Review and approve");
  assert.notEqual(await dialog.locator("code").innerText(), first);
  await press(dialog, "Approve");
  await shows(page, /Approved release \d+.* for payments-production/, "payments: Ready");
}));

test("a release is promoted past its gate and rolled back, and the history has both", async () => {
  const stages = [{ name: "mail-canary", wave: "0", gates: "smoke" }, { name: "mail-all", wave: "1", gates: "" }];
  const annotations = { "argocd.argoproj.io/sync-wave": "{{.wave}}", "appsetstatus.io/gates": "{{.gates}}" };
  await world.createSet({ name: "mail", annotations: { "appsetstatus.io/sync-waves": "true", "appsetstatus.io/paused": "until it is whole" } }, [{ list: { elements: stages } }]);
  await world.patchSet("mail", { metadata: { annotations: { "appsetstatus.io/paused": null } }, spec: { template: { metadata: { annotations } } } });
  await world.visit(pageOf("argocd/mail"), async (page) => {
    const [dialog, releases] = [page.getByRole("dialog"), card(page, "Releases")];
    const promote = async () => {
      await shows(releases, "Gate smoke: Pending", "Waits");
      await press(releases, "Promote");
      await dialog.getByRole("textbox").fill("hot fix");
      await press(dialog, "Promote");
      await shows(page, /Promoted release \d+.*: hot fix/, "mail: Ready");
    };
    await promote();
    await world.patchSet("mail", { spec: { template: { spec: { revisionHistoryLimit: 3 } } } });
    await promote();
    await shows(releases.getByRole("row", { name: /^Release 2/ }).getByRole("cell").nth(2), "Runs");
    await press(releases, "Roll back to this");
    await shows(dialog, "mail-all, mail-canary", "such as a migration");
    await dialog.getByRole("textbox").fill("<b>bounces</b>");
    await press(dialog, "Roll back");
    await shows(releases, "takes no other until it is resumed: <b>bounces</b>");
    await press(page, "Show the history");
    await shows(card(page, "History"), /Rolled back to release.*Promoted release.*Promoted release/s);
    await press(releases, "End the rollback");
    await press(dialog, "End the rollback");
    await shows(page, "Ended the rollback");
  });
});

test("a confirmation is only for the deletions that were shown", async () => {
  await world.holdDeletions("sites", ["stays", "old-a", "old-b", "old-c"]);
  await world.visit(pageOf("argocd/sites"), async (page) => {
    const dialog = page.getByRole("dialog");
    await press(card(page, "3 held deletions"), "Review and confirm");
    await shows(dialog, "Delete 3 Applications?", "old-a", "old-b", "old-c");
    await world.patchSet("sites", { spec: { generators: listOf(["stays", "old-c"]) } });
    await shows(dialog, "This has changed since it was shown");
    assert.ok(await dialog.getByRole("button", { name: "Delete" }).isDisabled());
    await press(dialog, "Cancel");

    await press(card(page, "2 held deletions"), "Review and confirm");
    await press(dialog, "Delete");
    await shows(page, "Confirmed the deletion of old-a, old-b", "sites: Ready");
    await until(async () => (await world.applications()).filter((name) => name.startsWith("old-")).join() === "old-c");
  });
});

test("a set that nobody keeps true never reads Ready", async () => {
  await world.createSet({ name: "left", namespace: "default" }, listOf(["kept"]));
  await world.visit(pageOf("default/left"), async (page) => {
    await shows(page, "left: No status", "No status was ever written");
    await storeStatus("left", readyStatus);
    await shows(page, "left: Ready");
    await world.patchSet("left", { spec: { generators: listOf(["other"]) } }, "default");
    await shows(page, "left: Stale", "describes generation 1, but the set is at generation 2", "which may no longer be true");
    await storeStatus("left", { observedGeneration: 2, conditions: [passed("Observed", "generation 2"), passed("Ready")], controller: { leaseNamespace: "default", leaseName: "gone" } });
    await shows(page, "left: No controller", "the Lease default/gone does not exist", "Last known as Ready");
    await press(page, "Pause");
    await press(page.getByRole("dialog"), "Pause");
    await shows(page, "nothing happens until a controller is active");
    assert.equal(await page.locator(".aps-outcome .aps-ready").count(), 0);
    await world.request("DELETE", `${setsPath("default")}/left`);
    await shows(page.getByRole("alert"), "Not found");
    assert.equal(await card(page, "Verdict").count(), 0);
  });
});

test("observe mode shows what a takeover would change, and what users wrote stays text", async () => {
  const markup = '<img src="x" onerror="document.title=1"><b id="bold">';
  await world.createSet({ name: "odd", namespace: "default", annotations: { "appsetstatus.io/paused": markup } }, listOf([]));
  await storeStatus("odd", {
    ...readyStatus,
    comparison: { same: 0, different: 1, missing: 2, extra: 0, unknown: 0 },
    warnings: [markup],
    sources: [{ origin: "generators[0].git", url: "javascript:document.title=1" }, { origin: "generators[1].git", url: "https://git.example.com/a.git" }],
    applications: [{ name: markup, origin: markup, owner: markup, differences: ["spec.project"], conditions: [{ type: "Ready", status: "False", reason: "Degraded", message: markup }] }],
  });
  const { address } = await world.serve("-A");
  await world.visit(`${address}#set=default/odd`, async (page) => {
    await shows(card(page, "What a takeover would change"), "1 would be changed", "2 would be created", "would be changed in spec.project");
    await shows(card(page, "Causes"), markup, "argocd app get NAME");
    await shows(card(page, "Sources"), "javascript:document.title=1");
    assert.equal(await page.locator("img, #bold").count(), 0);
    const links = await page.locator(".aps-card a").evaluateAll((anchors) => anchors.map((anchor) => anchor.getAttribute("href")));
    assert.deepEqual(links, ["https://git.example.com/a.git"]);
  });
});

test("a user who may only read is told what is unknown, and what they may not ask for", async () => {
  const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/argocd";
  const metadata = { name: "reader" };
  await world.request("POST", `${rbac}/roles`, { metadata, rules: [{ apiGroups: ["argoproj.io", "appsetstatus.io"], resources: ["*"], verbs: ["get", "list", "watch"] }] });
  await world.request("POST", `${rbac}/rolebindings`, { metadata, roleRef: { kind: "Role", ...metadata }, subjects: [{ kind: "User", ...metadata }] });
  await world.visit((await world.serve("--as", "reader")).address, async (page) => {
    await shows(page, /^For \d+ sets, whether the controller is active cannot be told, since you may not get leases/);
    await page.getByRole("link", { name: "shop", exact: true }).click();
    await press(page, "Pause");
    await shows(page, "You may not ask for this", "appsetstatus-operator");
    assert.equal(await page.getByRole("dialog").count(), 0);
  });
});

test("the list loses its green while the API server hangs", async () => {
  const sockets: Socket[] = [];
  let hanging = false;
  const proxy = createServer((client) => {
    const server = connect(Number(new URL(world.api).port), "127.0.0.1");
    for (const [from, to] of [[client, server], [server, client]] as const) {
      from.on("data", (data) => to.write(data)).on("error", () => to.destroy()).on("close", () => to.destroy());
    }
    sockets.push(server);
    if (hanging) server.pause();
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const { program, address } = await world.serve(`--server=http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  try {
    await world.visit(address, async (page) => {
      const shop = page.getByRole("row", { name: /^shop/ });
      await shows(shop, /^Ready$/);
      hanging = true;
      for (const socket of sockets) socket.pause();
      await shows(page.getByRole("alert"), "the API server does not answer");
      await shows(shop, /^Stale$/);
      hanging = false;
      for (const socket of sockets) socket.resume();
      await shows(shop, /^Ready$/);
    });
  } finally {
    program.kill();
    proxy.close();
    for (const socket of sockets) socket.destroy();
  }
});

const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000 - 3_600_000).toISOString();

test("an age is given to a cause only if it is that cause's own", async () => {
  await world.createSet({ name: "aged", namespace: "default" }, listOf([]));
  const failed = { type: "Ready", status: "False" as const, reason: "Degraded", lastTransitionTime: daysAgo(9) };
  await storeStatus("aged", {
    observedGeneration: 1,
    summary: { total: 2, ready: 0, progressing: 1, failed: 1, omitted: 0 },
    failures: [{ stage: "Ready", reason: "Degraded", count: 1, since: daysAgo(3) }],
    applications: [{ name: "down", owner: "web", conditions: [failed] }, { name: "late", conditions: [{ ...failed, status: "Unknown", reason: "OutOfSync" }] }],
    conditions: [passed("Observed", "generation 1"), failed, { ...passed("Stalled"), lastTransitionTime: daysAgo(5) }],
  });
  await world.visit(pageOf("default/aged"), async (page) => {
    const cause = (reason: string) => card(page, "Causes").getByRole("listitem").filter({ has: page.getByText(reason) });
    await shows(card(page, "Verdict"), "aged: Stalled", /^for 5 days$/);
    await shows(cause("Degraded"), /^for 3 days$/);
    await shows(cause("OutOfSync"), /^stage waiting for 9 days$/);
    await page.getByLabel("Filter by owner").selectOption("web");
    await shows(cause("Degraded"), /^stage failing for 9 days$/);
  });
});

test("a search finds a set by any of its causes", () => world.visit(world.address, async (page) => {
  const { failures = [], conditions = [] } = (await world.set("teams")).status ?? {};
  const unnamed = failures.find(({ reason }) => !conditions.find(({ type }) => type === "Ready")?.message?.includes(reason));
  await page.getByRole("searchbox").fill(`${unnamed?.reason ?? assert.fail("the verdict names every cause")} ${unnamed?.examples?.[0] ?? ""}`);
  await shows(page.getByRole("row", { name: /^teams/ }), "Stalled");
  await lists(page, ["teams"]);
}));

test("Back and a reload keep the page and the scroll position, and each tab has its own title", async () => {
  await world.createSet({ name: "long", namespace: "default" }, listOf([]));
  const applications = Array.from({ length: 120 }, (_, i) => ({ name: `app-${i + 100}`, conditions: [passed("Ready")] }));
  await storeStatus("long", { ...readyStatus, summary: { total: 120, ready: 120, progressing: 0, failed: 0, omitted: 0 }, applications });
  await world.visit(pageOf("default/long"), async (page) => {
    await press(page, "Next");
    await shows(page, "51 to 100 of 120");
    assert.equal(await page.title(), "default/long · appsetstatus");
    assert.ok(((await page.getByRole("rowheader").first().boundingBox())?.y ?? -1) >= 0, "the next page is shown from its top");
    await page.evaluate(() => scrollTo(0, 900));
    await until(() => page.evaluate(() => (history.state as { scrollY?: number } | null)?.scrollY === 900));
    const isBack = async () => {
      await shows(page, "51 to 100 of 120");
      await until(() => page.evaluate(() => scrollY === 900));
    };
    await page.reload();
    await isBack();
    await page.getByRole("link", { name: "All sets" }).dispatchEvent("click");
    await shows(page, "regions");
    assert.equal(await page.title(), "All sets · appsetstatus");
    await page.goBack();
    await isBack();
    await page.getByRole("searchbox").fill("app-1");
    await shows(page, "1 to 50 of 100");
  });
});

test("the page tries again if its first request fails", () => world.visit(world.address, async (page) => {
  await page.route("**/api/settings", (route) => route.abort());
  await page.reload();
  await shows(page.getByRole("alert"), "The server does not answer");
  await page.unroute("**/api/settings");
  await shows(page, "regions");
}));

test("a reason stays on one line in a window of any width", () => world.visit(pageOf("argocd/teams"), async (page) => {
  const reason = page.getByRole("row", { name: /^ledger/ }).locator(".aps-reason");
  await shows(reason, "MissingParameter");
  for (let width = 360; width <= 1400; width += 40) {
    await page.setViewportSize({ width, height: 700 });
    const lines = await reason.evaluate((cell) => {
      const range = document.createRange();
      range.selectNode(cell.firstChild ?? cell);
      return range.getClientRects().length;
    });
    assert.equal(lines, 1, `at ${width} px`);
  }
}));

test("no sets, a refused request and a lost server each say so", async () => {
  await world.visit((await world.serve("-n", "kube-public")).address, (page) => shows(page, "The namespace kube-public has no ApplicationSet"));
  await world.visit((await world.serve("--as", "nobody")).address, (page) => shows(page.getByRole("alert"), "The request was refused", 'User "nobody" cannot list'));
  const { program, address } = await world.serve();
  await world.visit(`${address}#set=argocd/shop`, async (page) => {
    await shows(page, "shop: Ready");
    program.kill();
    await shows(page, "No updates arrive", "shop: Stale", "Last known as Ready");
  });
});
