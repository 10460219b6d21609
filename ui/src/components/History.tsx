import React from "react";
import type { HistoryLine } from "../generated/types";
import { RequestError, type Host, type ShownSet } from "../host";
import { Age, Card, FaultNotice, Note } from "./parts";

/** Who did what, newest first. It is read on request, since the status does not have it. */
export function History({ host, set }: { host: Host; set: ShownSet }) {
  const [lines, setLines] = React.useState<HistoryLine[] | RequestError>();
  if (!set.managed || set.fallback) return null;
  const read = async () => setLines(await host.history(set).catch((thrown: unknown) => RequestError.from(thrown)));
  return (
    <Card title="History" aside={<button type="button" className="aps-button" onClick={() => void read()}>{lines ? "Read it again" : "Show the history"}</button>}>
      {lines instanceof RequestError ? <FaultNotice fault={lines} /> : lines && <Lines lines={lines} />}
    </Card>
  );
}

function Lines({ lines }: { lines: HistoryLine[] }) {
  if (lines.length === 0) return <Note text="The set has no releases and no requests" />;
  return (
    <ul className="aps-list">
      {[...lines].reverse().map((line, i) => (
        <li key={i}><bdi className={line.void ? "aps-muted" : undefined}>{line.what}</bdi> <span className="aps-muted"><Age since={line.at} /> ago{line.by && <> by <bdi>{line.by}</bdi></>}</span></li>
      ))}
    </ul>
  );
}
