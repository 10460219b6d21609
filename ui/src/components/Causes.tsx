import React from "react";
import type { ShownSet } from "../host";
import { causesOf, explanationOf, stageWords, toneOf, type Cause } from "../model/entries";
import { remedyFor } from "../model/remedy";
import { count } from "../model/text";
import type { Place } from "../place";
import { Age, Card, Icon, Remedy, useFew } from "./parts";

const examples = 3;

interface Props {
  set: ShownSet;
  /** Leaves out the causes of other owners. */
  owner?: string;
  showOnly: (filters: Place) => void;
}

export function Causes(props: Props) {
  const { set, owner, showOnly } = props;
  const causes = React.useMemo(() => causesOf(set.status, owner), [set.status, owner]);
  const [shown, more] = useFew(causes, 8);
  if (causes.length === 0 && !owner) return null;
  const scope = owner && (
    <span className="aps-muted">
      Only those of <bdi>{owner}</bdi>. <button type="button" className="aps-link" onClick={() => showOnly({})}>Show all owners</button>
    </span>
  );
  return (
    <Card title="Causes" aside={scope}>
      {causes.length === 0 && <p>The list below has no Application of this owner that fails or waits.</p>}
      <ul className="aps-list">
        {shown.map((cause) => <Item key={cause.condition.type + cause.condition.status + cause.condition.reason} cause={cause} {...props} />)}
      </ul>
      {more}
    </Card>
  );
}

function Item({ cause, set, owner, showOnly }: Props & { cause: Cause }) {
  const { condition, entries, since, stageSince } = cause;
  const subject = condition.reason === "Soaking" ? entries[0].rollout?.waitsFor : entries[0].name;
  return (
    <li className="aps-cause">
      <div>
        <strong className="aps-state"><Icon tone={toneOf(condition)} label={condition.status === "False" ? "Failed" : undefined} />{condition.reason}</strong>
        <div className="aps-muted aps-indented">
          <button type="button" className="aps-link" onClick={() => showOnly({ owner, reason: condition.reason })}>{count(cause.count, "Application")}</button>
          {" "}at {condition.type}
          {since && <div>for <Age since={since} /></div>}
          {!since && stageSince && <div>stage {stageWords[condition.status]} for <Age since={stageSince} /></div>}
        </div>
      </div>
      <div>
        {entries.slice(0, examples).map((entry) => (
          <p key={entry.name} className="aps-example"><strong><bdi>{entry.name}</bdi></strong> <bdi>{explanationOf(entry).message}</bdi></p>
        ))}
        {cause.count > examples && <p className="aps-muted">and {(cause.count - examples).toLocaleString("en")} more</p>}
        <Remedy text={remedyFor(condition.reason, set, subject)} />
      </div>
    </li>
  );
}
