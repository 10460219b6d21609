import assert from "node:assert/strict";
import { test } from "node:test";
import { parentOf } from "../src/extension/parent";
import { deletionDigest, viewOf } from "../src/extension/view";
import { causesOf, entryFilter, explanationOf, findCondition } from "../src/model/entries";
import { remedyFor } from "../src/model/remedy";
import { lanesOf } from "../src/model/rollout";
import { age } from "../src/model/text";
import { cases, remedyCases } from "./generated/cases";

test("the extension makes of a stored set what the Go code does", () => {
  for (const { set, reports, rules, ...expected } of cases) {
    const { phase, message, managed, approveRefusal, confirmRefusal, status, lanes } = viewOf(set, reports ?? undefined);
    const entries = status.applications ?? [];
    assert.deepEqual({ managed, approveRefusal, confirmRefusal }, { approveRefusal: "", confirmRefusal: "", ...rules });
    assert.deepEqual({
      verdict: { phase, message },
      entries: entries.map((entry) => `${entry.name} ${explanationOf(entry).type} ${explanationOf(entry).reason}`),
      holders: Object.fromEntries(lanesOf(status, Boolean(lanes)).flatMap(({ name, holder }) => (holder ? [[name, { name: holder.name, why: holder.why }]] : []))),
      digest: deletionDigest(entries.map((entry) => entry.name)),
    }, expected);
  }
  assert.deepEqual([...new Set(cases.map(({ verdict }) => verdict.phase))].sort(), ["NoStatus", "Progressing", "Ready", "Stale", "Stalled", "Terminating"]);
});

test("every entry that is not ready is listed and has a cause, even in a set that is ready", () => {
  const seen = new Set<string>();
  for (const { set, reports } of cases) {
    const { phase, status } = viewOf(set, reports ?? undefined);
    const entries = status.applications ?? [];
    const explained = causesOf(status).flatMap((cause) => cause.entries);
    assert.deepEqual(entryFilter(entries)({}), entries);
    assert.deepEqual(new Set(explained), new Set(entries.filter((entry) => explanationOf(entry).reason !== "Ready")));
    for (const entry of explained) seen.add(`${explanationOf(entry).reason} in ${phase}`);
    seen.add(`${findCondition(status.conditions, "Ready")?.reason} is ${phase}`);
  }
  for (const wanted of ["WaitingForMove in Ready", "NeedsPruning in Progressing", "TooFewApplications is Progressing", "Deleting is Terminating"]) {
    assert.ok(seen.has(wanted), wanted);
  }
  for (const wrong of ["NeedsPruning is Ready", "TooFewApplications is Ready", "Deleting is Ready"]) assert.ok(!seen.has(wrong), wrong);
});

test("remedies get the names that the Go code gives them", () => {
  for (const [reason, application, remedy] of remedyCases) {
    assert.equal(remedyFor(reason, { namespace: "argocd", name: "shop" }, application), remedy);
  }
});

test("a set's parent is found by its annotation or its label", () => {
  const set = { namespace: "argocd", name: "shop", uid: "1" };
  const tracked = (id: string) => parentOf({ ...set, annotations: { "argocd.argoproj.io/tracking-id": id } });
  assert.deepEqual(tracked("root:argoproj.io/ApplicationSet:argocd/shop"), { name: "root" });
  assert.deepEqual(tracked("team_root:argoproj.io/ApplicationSet:argocd/shop"), { namespace: "team", name: "root" });
  assert.equal(tracked("root:argoproj.io/ApplicationSet:argocd/other"), undefined);
  assert.deepEqual(parentOf({ ...set, labels: { "app.kubernetes.io/instance": "root" } }), { name: "root" });
  assert.equal(parentOf(set), undefined);
});

test("an age has one unit, and is never negative", () => {
  const ages = [-5, 59, 60, 7199, 7200, 172_800].map((seconds) => age("1970-01-01T00:00:00Z", seconds * 1000));
  assert.deepEqual(ages, ["under a minute", "under a minute", "1 minute", "119 minutes", "2 hours", "2 days"]);
});
