import React from "react";
import type { Phase } from "../generated/types";
import type { Host, ShownSet } from "../host";
import { useLive } from "../live";
import type { Tone } from "../model/entries";
import { causeOfSet, filterSets, hasEntries, isCurrent, keyOf, phaseNames, toneOfSet, worstFirst } from "../model/sets";
import { count, groupBy } from "../model/text";
import { linkTo } from "../place";
import { AnyOwner, Choice, ClearFilters, Search, States, usePages, type Filtering } from "./filters";
import { Age, Card, Counts, Empty, FaultNotice, Icon, Note, Notice } from "./parts";
import { Tags } from "./Verdict";

const phaseTones: Record<Phase, Tone> = {
  NoController: "failed", Stalled: "failed", NoStatus: "unknown", Stale: "unknown", Progressing: "waiting", Terminating: "unknown", Ready: "ready",
};

export function SetList({ host, ...filtering }: Filtering & { host: Host }) {
  const { sets, fault } = useLive(host);
  return (
    <>
      {fault && <FaultNotice fault={fault} />}
      {!sets && !fault && <Empty>Reading the sets…</Empty>}
      {sets && <Notes sets={sets} />}
      {sets && (
        <Card title="ApplicationSets">
          {sets.length === 0 ? <Empty><strong>No sets.</strong> {host.noSets}</Empty> : <Table sets={sets} {...filtering} />}
        </Card>
      )}
      {host.caveat && sets?.[0] && <Note text={host.caveat} />}
    </>
  );
}

/** Says once what keeps the verdicts of some sets from being sure. */
function Notes({ sets }: { sets: ShownSet[] }) {
  const notes = groupBy(sets.flatMap(({ name, livenessNote }) => (livenessNote ? [{ name, livenessNote }] : [])), (set) => set.livenessNote);
  return [...notes].map(([note, same]) => (
    <Notice key={note} tone="unknown">For {same.length > 1 ? count(same.length, "set") : same[0].name}, {note}.</Notice>
  ));
}

function Table({ sets, ...filtering }: Filtering & { sets: ShownSet[] }) {
  const { place } = filtering;
  const matching = filterSets(sets, place);
  const [shown, pages] = usePages(matching.filter((set) => !place.state || place.state === set.phase).sort(worstFirst), filtering);
  const owners = sets.flatMap((set) => set.owners ?? []);
  const states = (Object.keys(phaseNames) as Phase[]).map((state) => ({
    state, label: phaseNames[state], tone: phaseTones[state], count: matching.filter((set) => set.phase === state).length,
  }));
  return (
    <>
      <div className="aps-filters">
        <Search label="Search sets" {...filtering} />
        <States options={states} {...filtering} />
        <Choice field="namespace" values={sets.map((set) => set.namespace)} fewest={2} {...filtering} />
        {sets.some((set) => set.status.summary.omitted > 0) ? <AnyOwner values={owners} {...filtering} /> : <Choice field="owner" values={owners} {...filtering} />}
        <ClearFilters {...filtering} />
      </div>
      {shown.length === 0 ? <Empty>No set matches the filters.</Empty> : (
        <table className="aps-table aps-sets">
          <thead><tr><th>Set</th><th>State</th><th>Applications</th><th>Cause</th></tr></thead>
          <tbody>{shown.map((set) => <Row key={keyOf(set)} set={set} owner={place.owner} />)}</tbody>
        </table>
      )}
      {pages}
    </>
  );
}

function Row({ set, owner }: { set: ShownSet; owner?: string }) {
  const { reason, message, since } = causeOfSet(set);
  return (
    <tr>
      <th scope="row">
        <a href={linkTo({ set: keyOf(set), owner })}>{set.name}</a>
        <div className="aps-muted">{set.namespace}</div>
      </th>
      <td>
        <span className="aps-state"><Icon tone={toneOfSet(set)} />{phaseNames[set.phase]}</span>
        {since && <div className="aps-muted aps-indented">for <Age since={since} /></div>}
      </td>
      <td className={isCurrent(set) ? undefined : "aps-outdated"}>
        {hasEntries(set) ? <Counts summary={set.status.summary} /> : <span className="aps-muted">Not known</span>}
      </td>
      <td>
        <div className="aps-line">{reason && !(reason === "Paused" && set.paused) && <strong>{reason}</strong>}<Tags set={set} /></div>
        <div className="aps-muted aps-clamped" title={message}>{message}</div>
      </td>
    </tr>
  );
}
