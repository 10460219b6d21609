// What the page of an Application shows of its set. It reads only Events, so it needs no right on the set or its parent.
import React from "react";
import { Failures } from "../components/Fallback";
import { Card, FaultNotice, Icon, Note, Notice } from "../components/parts";
import { failureEvents, stages } from "../generated/words";
import { RequestError, sleep, type FailureLine, type SetKey } from "../host";
import type { Tone } from "../model/entries";
import { count } from "../model/text";
import { listApplicationEvents, listProjectEvents, type Metadata } from "./api";
import { isOverdue, lasting, parseFailure } from "./events";

/** Each request has the API server go over all Events of a namespace. */
const pollMilliseconds = 10_000;

export interface Application {
  metadata: Metadata & { ownerReferences?: { kind: string; name: string }[] };
  spec?: { project?: string };
}

interface Reading {
  own?: FailureLine;
  /** The rows of the project that have no Application. */
  rows: FailureLine[];
  /** Says that some failures of the project have no Event, so that this Application may be among them. */
  unnamed?: string;
  projectFault?: RequestError;
  overdue: boolean;
}

export function setOf({ metadata }: Application): SetKey | undefined {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === "ApplicationSet");
  return owner && { namespace: metadata.namespace, name: owner.name };
}

async function read(application: SetKey, project: string, set: string): Promise<Reading> {
  const [all, ofProject] = await Promise.all([listApplicationEvents(application), listProjectEvents(project).catch((thrown: unknown) => RequestError.from(thrown))]);
  const own = lasting(all);
  const others = ofProject instanceof RequestError ? [] : lasting(ofProject).filter(({ message = "" }) => message.split(/[ )]/).includes(`${application.namespace}/${set}`));
  return {
    own: parseFailure(own[0]?.message ?? ""),
    rows: others.flatMap(({ message = "" }) => parseFailure(message) ?? []),
    unnamed: others.find(({ reason }) => reason === failureEvents.moreFailures)?.message,
    projectFault: ofProject instanceof RequestError ? ofProject : undefined,
    overdue: [...own, ...others].some(isOverdue),
  };
}

function useReading({ metadata: { namespace, name }, spec }: Application, set: string): Reading | RequestError | undefined {
  const [reading, setReading] = React.useState<Reading | RequestError>();
  const project = spec?.project ?? "default";
  React.useEffect(() => {
    const stop = new AbortController();
    const report = (next: Reading | RequestError) => stop.signal.aborted || setReading(next);
    void (async () => {
      while (!stop.signal.aborted) {
        if (!document.hidden) report(await read({ namespace, name }, project, set).catch((thrown: unknown) => RequestError.from(thrown)));
        await sleep(pollMilliseconds);
      }
    })();
    return () => stop.abort();
  }, [namespace, name, project, set]);
  return reading;
}

/** The lack of an Event is never green: the controller may be down, or the Application may be waiting. */
function headline(reading: Reading | RequestError | undefined): [Tone, string] {
  if (!reading) return ["unreached", "Reading…"];
  if (reading instanceof RequestError) return ["unknown", "Not known"];
  if (reading.own) return ["failed", reading.own.reason];
  return reading.unnamed ? ["unknown", "May be failing"] : ["unreached", "No failure reported"];
}

interface Props {
  application: Application;
  set: SetKey;
}

export function Summary({ application, set, open }: Props & { open: () => void }) {
  const reading = useReading(application, set.name);
  const [tone, text] = headline(reading);
  const rows = reading instanceof RequestError ? 0 : (reading?.rows.length ?? 0);
  return (
    <section aria-label="ApplicationSet">
      <div className="aps-muted">APPLICATIONSET {set.name}</div>
      <button type="button" className="aps-link aps-state" onClick={open}><Icon tone={tone} /><strong>{text}</strong></button>
      {rows > 0 && <div className="aps-muted">{count(rows, "failing row")} of this project without an Application</div>}
    </section>
  );
}

function stageState(stage: number, failure?: FailureLine): [Tone, string] {
  if (!failure) return ["unreached", "no failure reported"];
  const failed = stages.indexOf(failure.stage);
  if (stage === failed) return ["failed", "failed"];
  return stage < failed ? ["ready", "passed"] : ["unreached", "not reached"];
}

export function Details({ application, set }: Props) {
  const reading = useReading(application, set.name);
  if (reading instanceof RequestError) return <FaultNotice fault={reading} />;
  if (!reading) return <Note text="Reading the Events" />;
  const { own, rows, unnamed, projectFault, overdue } = reading;
  return (
    <>
      {overdue && <Notice tone="unknown">These Events have not been renewed, and may no longer be true. Is the appsetstatus controller running?</Notice>}
      <Card title={`${application.metadata.name} in the ApplicationSet ${set.name}`}>
        <ul className="aps-names" aria-label="Stages">
          {stages.map((stage, i) => {
            const [tone, text] = stageState(i, own);
            return <li key={stage} className="aps-state"><Icon tone={tone} />{stage}: {text}</li>;
          })}
        </ul>
        {own && <Failures failures={[own]} set={set} application={application.metadata.name} />}
        {own && own.stage !== "Ready" && <Note text="Until this is mended, the Application keeps its last spec, which Argo CD may show as Synced and Healthy" />}
      </Card>
      {rows.length > 0 && <Card title="Rows of this project without an Application"><Failures failures={rows} set={set} /></Card>}
      {unnamed && <Notice tone="unknown">{unnamed}.</Notice>}
      {projectFault && <Note text={`The project's Events are missing, which tell of rows without an Application and of failures beyond the first ${failureEvents.maxNamed}. ${projectFault.message}`} />}
      <Note text="This is what the controller's Events say. They tell of failures only, not of waits, and not whether the controller is running" />
    </>
  );
}
