import React from "react";
import type { Entry, Gate, Head, Release, Status, Wave } from "../generated/types";
import type { ShownSet } from "../host";
import { stateOf } from "../model/entries";
import { count, groupBy, isWebAddress, shortRevision } from "../model/text";
import { Age, Card, Link, Notice } from "./parts";
import type { Requests } from "./requests";

/** Each release that is in use against each wave. */
export function ReleaseGrid({ set, requests }: { set: ShownSet; requests?: Requests }) {
  const { releases = [], waves = [], rolledBackTo, rollbackCause, rollbackTarget, applications } = set.status;
  const members = React.useMemo(() => groupBy(applications ?? [], (entry) => String(entry.rollout?.wave)), [applications]);
  if (releases.length === 0) return null;
  const isAwaited = (release: Release) => waves.some((wave) => (wave.release ?? 0) < release.number);
  return (
    <Card title="Releases">
      {rolledBackTo && (
        <Notice tone="person">
          The set is rolled back to release {rolledBackTo}, and takes no other until it is resumed: <bdi>{rollbackCause}</bdi>{" "}
          {requests && !set.paused && <button type="button" className="aps-link" onClick={requests.endRollback}>End the rollback</button>}
        </Notice>
      )}
      <div className="aps-scroll">
        <table className="aps-grid">
          <thead>
            <tr><th>Release</th>{waves.map((wave) => <th key={wave.number}>Wave {wave.number}</th>)}{requests && <th>Actions</th>}</tr>
          </thead>
          <tbody>
            {releases.map((release, i) => (
              <tr key={release.number}>
                <td><strong>Release {release.number}</strong> <span className="aps-muted"><Age since={release.createdAt} /> ago</span><Heads heads={release.heads} /></td>
                {waves.map((wave) => <td key={wave.number}><Cell release={release} isNewest={i === 0} wave={wave} entries={members.get(String(wave.number)) ?? []} /></td>)}
                {requests && (
                  <td>
                    {!rolledBackTo && release.number === rollbackTarget && <button type="button" className="aps-button" onClick={() => requests.rollBack(release)}>Roll back to this</button>}
                    {!rolledBackTo && isAwaited(release) && release.number !== rollbackTarget && <button type="button" className="aps-button" onClick={() => requests.promote(release)}>Promote</button>}
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}

export function Heads({ heads = [] }: { heads?: Head[] }) {
  return (
    <>
      {heads.slice(0, 3).map((head, i) => (
        <p key={i}><code>{shortRevision(head.revision)}</code> <bdi>{head.subject ?? head.chart ?? head.url}</bdi> <bdi className="aps-muted">{head.author}</bdi></p>
      ))}
    </>
  );
}

function Cell({ release, isNewest, wave, entries }: { release: Release; isNewest: boolean; wave: Wave; entries: Entry[] }) {
  const asking = entries.filter(({ rollout }) => rollout?.approval?.number === release.number && !rollout.approval.at).length;
  if (asking > 0) return <>Needs {count(asking, "approval")}</>;
  if (wave.release !== release.number) {
    const ahead = entries.filter(({ rollout }) => rollout?.release === release.number).length;
    if (ahead > 0 && release.number > (wave.release ?? 0)) return <>Has reached {ahead} of {entries.length}</>;
    return isNewest ? <span className="aps-muted">Waits</span> : null;
  }
  const failed = entries.filter((entry) => stateOf(entry) === "failed").length;
  const gates = groupBy(entries.flatMap((entry) => entry.rollout?.gates ?? []), (gate) => `${gate.name} ${gate.verdict}`);
  return (
    <>
      <p>{failed > 0 ? `${failed} of ${entries.length} failed` : wave.running || wave.ready === wave.total || wave.waiting ? "Runs" : "Deploys"}</p>
      {wave.soaksUntil && <p className="aps-muted">Soaks until <time dateTime={wave.soaksUntil}>{new Date(wave.soaksUntil).toLocaleString()}</time></p>}
      {[...gates].map(([key, [gate]]) => <GateLine key={key} gate={gate} />)}
    </>
  );
}

function GateLine({ gate: { name, verdict, message, url } }: { gate: Gate }) {
  return <p className="aps-muted">Gate {name}: {verdict}{message && <>, <bdi>{message}</bdi></>} {url && isWebAddress(url) && <Link to={url}>More</Link>}</p>;
}

/** Returns the names of those that have a later release than one. */
export function changedBy(status: Status, release: Release): string[] {
  return (status.applications ?? []).filter((entry) => (entry.rollout?.release ?? 0) > release.number).map((entry) => entry.name).sort();
}
