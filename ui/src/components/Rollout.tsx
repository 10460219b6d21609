import React from "react";
import type { Entry } from "../generated/types";
import type { ShownSet } from "../host";
import { stateOf, toneOf } from "../model/entries";
import { lanesOf, worstCause, type Lane } from "../model/rollout";
import { count, groupBy, shortRevision } from "../model/text";
import type { Place } from "../place";
import { Card, Icon, useFew } from "./parts";

export function Rollout({ set, showOnly }: { set: ShownSet; showOnly: (filters: Place) => void }) {
  const lanes = React.useMemo(() => lanesOf(set.status, Boolean(set.lanes)), [set.status, set.lanes]);
  const [unfolded, unfold] = React.useState(false);
  const waves = (set.status.waves ?? []).map((wave) => String(wave.number));
  const looksOf = (lane: Lane) => JSON.stringify([lane.holder?.why, waves.map((wave) => summaryOf(lane.waves.get(wave)))]);
  const [shown, more] = useFew([...groupBy(lanes, (lane) => (unfolded ? lane.name : looksOf(lane))).values()], 12);
  if (lanes.length === 0 || waves.length === 0) return null;
  const noun = set.lanes === "cluster" ? "Cluster" : "Lane";
  const done = lanes.filter((lane) => !lane.holder).length;
  return (
    <Card title="Rollout" aside={set.lanes && <span className="aps-muted">{done.toLocaleString("en")} of {count(lanes.length, noun.toLowerCase())} done</span>}>
      <div className="aps-scroll">
        <table className="aps-grid">
          <thead>
            <tr>{set.lanes && <th>{noun}</th>}<th>Held by</th>{waves.map((wave) => <th key={wave}>Wave {wave}</th>)}</tr>
          </thead>
          <tbody>
            {shown.map(([{ name, waves: members, holder }, ...alike]) => (
              <tr key={name}>
                {set.lanes && (
                  <th scope="row">
                    {name || "(no label)"}
                    {alike.length > 0 && <> <button type="button" className="aps-link" onClick={() => unfold(true)}>+{alike.length.toLocaleString("en")} more</button></>}
                  </th>
                )}
                <td>
                  {holder ? (
                    <>
                      <button type="button" className="aps-link" onClick={() => showOnly({ name: holder.name })}>{holder.name}</button>
                      <div className="aps-muted">{holder.why}</div>
                    </>
                  ) : <span className="aps-muted">Nothing</span>}
                </td>
                {waves.map((wave) => <td key={wave}><Cell entries={members.get(wave)} onClick={() => showOnly({ lane: name, wave })} /></td>)}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </Card>
  );
}

function summaryOf(entries?: Entry[]) {
  if (!entries) return undefined;
  const cause = worstCause(entries);
  const ready = entries.filter((entry) => stateOf(entry) === "ready").length;
  const revisions = [...new Set(entries.flatMap((entry) => entry.rollout?.revision ?? []))];
  const revision = revisions.length > 2 ? count(revisions.length, "revision") : revisions.map(shortRevision).join(" and ");
  return { tone: toneOf(cause), reason: cause.reason, detail: [entries.length > 1 && `${ready} of ${entries.length} ready`, revision].filter(Boolean).join(" · ") };
}

function Cell({ entries, onClick }: { entries?: Entry[]; onClick: () => void }) {
  const summary = summaryOf(entries);
  return summary && (
    <button type="button" className={`aps-cell aps-${summary.tone}`} onClick={onClick}>
      <span className="aps-state"><Icon tone={summary.tone} />{summary.reason}</span>
      {summary.detail && <span className="aps-muted aps-indented">{summary.detail}</span>}
    </button>
  );
}
