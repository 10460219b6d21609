import React from "react";
import { stages } from "../generated/words";
import type { FailureLine, Fallback as Known, Host, SetKey, ShownSet } from "../host";
import { findCondition, toneOf, type Tone } from "../model/entries";
import { remedyFor } from "../model/remedy";
import { groupBy } from "../model/text";
import { applicationPage, Card, Icon, Link, Remedy, useFew } from "./parts";

const healthTones = new Map<string, Tone>([["Degraded", "failed"], ["Progressing", "waiting"]]);

/** Lists failures by cause. The remedies name the Application, if one is given. */
export function Failures({ failures, set, application }: { failures: FailureLine[]; set: SetKey; application?: string }) {
  return (
    <ul className="aps-list">
      {[...groupBy(failures, ({ stage, reason }) => `${stage} ${reason}`)].map(([cause, same]) => (
        <li key={cause} className="aps-cause">
          <div>
            <strong className="aps-state"><Icon tone="failed" label="Failed" />{same[0].reason}</strong>
            <div className="aps-muted aps-indented">at {same[0].stage}</div>
          </div>
          <div>
            {same.map(({ text }) => <p key={text}><bdi>{text}</bdi></p>)}
            <Remedy text={remedyFor(same[0].reason, set, application)} />
          </div>
        </li>
      ))}
    </ul>
  );
}

/** What the conditions and Events tell of a set whose entries cannot be read. */
export function Fallback({ host, set, fallback }: { host: Host; set: ShownSet; fallback: Known }) {
  // The verdict above has the message of the last stage.
  const conditions = stages.slice(0, -1).flatMap((stage) => findCondition(set.status.conditions, stage) ?? []);
  const failed = new Set(fallback.failures.map(({ text }) => /^[^\s:]*/.exec(text)?.[0]));
  // Argo CD calls an Application Healthy that it cannot compare, or whose row is broken, so that alone earns no tick.
  const toneOfApplication = (name: string, health: string) => (failed.has(name) ? "failed" : (healthTones.get(health) ?? "unreached"));
  const [applications, moreApplications] = useFew(fallback.applications, 20);
  return (
    <>
      {conditions.length > 0 && (
        <Card title="Stages">
          <ul className="aps-list">
            {conditions.map((condition) => (
              <li key={condition.type} className="aps-cause">
                <div>
                  <strong className="aps-state"><Icon tone={toneOf(condition)} />{condition.type}</strong>
                  <div className="aps-muted aps-indented">{condition.status}: {condition.reason}</div>
                </div>
                <div><p>{condition.message}</p><Remedy text={remedyFor(condition.reason, set)} /></div>
              </li>
            ))}
          </ul>
        </Card>
      )}
      {fallback.failures.length > 0 && (
        <Card title="Failures">
          <Failures failures={fallback.failures} set={set} />
          {fallback.more && <p className="aps-muted">{fallback.more}</p>}
        </Card>
      )}
      {applications.length > 0 && (
        <Card title="Applications that exist" aside={<span className="aps-muted">One that was never created is not listed.</span>}>
          <ul className="aps-names">
            {applications.map(({ name, health, sync }) => (
              <li key={name} className="aps-state">
                <Icon tone={toneOfApplication(name, health)} label={failed.has(name) ? "Failed" : undefined} />
                <Link to={applicationPage(host, set.namespace, name)}>{name}</Link>
                <span className="aps-muted">{[health, sync].filter(Boolean).join(", ")}</span>
              </li>
            ))}
          </ul>
          {moreApplications}
        </Card>
      )}
    </>
  );
}
