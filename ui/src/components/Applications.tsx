import React from "react";
import type { Condition, Entry } from "../generated/types";
import type { Host, ShownSet } from "../host";
import { entryFilter, exists, explanationOf, stageWords, stateOf, toneOf, type EntryState } from "../model/entries";
import { remedyFor } from "../model/remedy";
import { groupBy } from "../model/text";
import { Choice, ClearFilters, Search, States, usePages, type Filtering, type StateOption } from "./filters";
import { Age, applicationPage, Card, Empty, Icon, Link, Remedy } from "./parts";
import type { Requests } from "./requests";

const stageNames = ["Generated", "Rendered", "Applied", "Ready"];
const statusNames = { True: "passed", False: "failed", Unknown: "waiting" };

interface Props {
  host: Host;
  set: ShownSet;
  requests?: Requests;
}

export function Applications({ place, go, ...props }: Props & Filtering) {
  const { applications, summary } = props.set.status;
  const filter = React.useMemo(() => entryFilter(applications ?? []), [applications]);
  const reasons = React.useMemo(() => [...new Set(applications?.map((entry) => explanationOf(entry).reason))], [applications]);
  const byState = groupBy(filter(place), stateOf);
  const [shown, pages] = usePages(place.state ? (byState.get(place.state) ?? []) : [...byState.values()].flat(), { place, go });
  const countOf = (state: EntryState) => byState.get(state)?.length ?? 0;
  const filtering = { place, go };
  const states: StateOption[] = [
    { state: "failed", label: "Failed", tone: "failed", count: countOf("failed") },
    { state: "progressing", label: "Progressing", tone: "waiting", count: countOf("progressing") },
    { state: "ready", label: "Ready", tone: "ready", count: countOf("ready") },
  ];
  return (
    <Card title="Applications">
      <div className="aps-filters">
        <Search label="Search Applications" {...filtering} />
        <States options={states} {...filtering} />
        <Choice field="reason" values={reasons} fewest={2} {...filtering} />
        <Choice field="owner" values={props.set.owners ?? []} {...filtering} />
        {place.name && <span className="aps-tag">{place.name}</span>}
        {place.lane && <span className="aps-tag">{place.lane}</span>}
        {place.wave && <span className="aps-tag">Wave {place.wave}</span>}
        <ClearFilters {...filtering} />
      </div>
      {shown.length === 0 ? <Empty>{summary.total === 0 ? "The set generates no Application." : "No Application matches the filters."}</Empty> : (
        <table className="aps-table aps-entries">
          <thead>
            <tr><th>Application and origin</th>{stageNames.map((name) => <th key={name} className="aps-stage">{name}</th>)}<th className="aps-reason">Reason</th><td /></tr>
          </thead>
          <tbody>{shown.map((entry) => <Row key={entry.name} entry={entry} {...props} />)}</tbody>
        </table>
      )}
      {pages}
    </Card>
  );
}

/** A stage after the one that failed is not one more failure. */
function isReached(entry: Entry, stage: number): boolean {
  return entry.conditions.slice(0, stage).every((condition) => condition.status !== "False");
}

function StageIcon({ condition, reached }: { condition: Condition; reached: boolean }) {
  return <Icon tone={reached ? toneOf(condition) : "unreached"} label={`${condition.type}: ${reached ? statusNames[condition.status] : "not reached"}`} />;
}

function Row({ entry, ...props }: Props & { entry: Entry }) {
  const [open, setOpen] = React.useState(false);
  const { reason, message } = explanationOf(entry);
  const page = applicationPage(props.host, props.set.namespace, entry.name);
  return (
    <>
      <tr>
        <th scope="row">
          <div className="aps-line">
            <Link to={exists(entry) ? page : ""}>{entry.name}</Link>
            {entry.owner && <span className="aps-tag" title="Owner">{entry.owner}</span>}
          </div>
          {entry.origin !== entry.name && <div className="aps-muted">{entry.origin}</div>}
        </th>
        {entry.conditions.map((condition, i) => (
          <td key={condition.type} className="aps-stage" data-stage={stageNames[i]}><StageIcon condition={condition} reached={isReached(entry, i)} /></td>
        ))}
        <td className="aps-reason">
          {reason}
          <div className="aps-muted aps-clamped">{message}</div>
        </td>
        <td className="aps-toggle">
          <button type="button" className="aps-link" aria-expanded={open} aria-label={`Details of ${entry.name}`} onClick={() => setOpen(!open)}>Details</button>
        </td>
      </tr>
      {open && <tr className="aps-detail"><td colSpan={7}><Detail entry={entry} page={page} {...props} /></td></tr>}
    </>
  );
}

function Detail({ entry, page, set, requests }: Props & { entry: Entry; page: string }) {
  const { rollout } = entry;
  const { reason } = explanationOf(entry);
  const approval = rollout?.approval;
  const facts = {
    Excused: entry.excused,
    Wave: rollout?.wave?.toString(),
    Lane: rollout?.lane,
    "Runs now": rollout?.revision,
    "Waits for": rollout?.waitsFor,
    "Soaked for": rollout?.soak && <Age since={rollout.soak.since} />,
    Approved: approval?.at && <><Age since={approval.at} /> ago{approval.by && ` by ${approval.by}`}</>,
    Warnings: entry.warnings?.map((warning) => <p key={warning}>{warning}</p>),
    "Differs in": entry.differences?.join(", "),
  };
  const pausable = requests && set.managed && exists(entry);
  return (
    <>
      <dl className="aps-facts">
        {entry.conditions.map((condition, i) => (
          <React.Fragment key={condition.type}>
            <dt className="aps-state"><StageIcon condition={condition} reached={isReached(entry, i)} />{condition.type}</dt>
            <dd>
              {condition.reason}
              {condition.lastTransitionTime && <span className="aps-muted"> · stage {stageWords[condition.status]} for <Age since={condition.lastTransitionTime} /></span>}
              <p>{condition.message}</p>
            </dd>
          </React.Fragment>
        ))}
        {Object.entries(facts).map(([name, value]) => value && <React.Fragment key={name}><dt>{name}</dt><dd>{value}</dd></React.Fragment>)}
      </dl>
      <Remedy text={remedyFor(reason, set, reason === "Soaking" ? rollout?.waitsFor : entry.name)} />
      <div className="aps-buttons">
        {pausable && <button type="button" className="aps-button" onClick={() => requests.pause(entry.name)}>Pause this Application</button>}
        {pausable && <button type="button" className="aps-button" onClick={() => requests.resume(entry.name)}>Resume this Application</button>}
        {page && <Link to={page}>Open in Argo CD{!exists(entry) && ", if it was ever created"}</Link>}
      </div>
    </>
  );
}
