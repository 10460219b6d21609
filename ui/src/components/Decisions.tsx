import React from "react";
import type { Entry } from "../generated/types";
import type { ShownSet } from "../host";
import { heldDeletions, waitingReleases, type Release } from "../model/entries";
import { isCurrent } from "../model/sets";
import { count, groupBy } from "../model/text";
import { Card, Note, useFew } from "./parts";
import type { Requests } from "./requests";

interface Props {
  set: ShownSet;
  requests?: Requests;
}

export function Releases({ set, requests }: Props) {
  const releases = React.useMemo(() => waitingReleases(set.status), [set.status]);
  const [shown, more] = useFew(releases, 10);
  if (releases.length === 0) return null;
  const button = requests && !set.approveRefusal && (
    <button type="button" className="aps-button aps-primary" onClick={() => requests.approve(releases)}>Review and approve</button>
  );
  return (
    <Card title={`${count(releases.length, "release")} to approve`} tone="person" aside={button}>
      <ReleaseList releases={shown} approve={button && releases.length > 1 ? requests.approve : undefined} />
      {more}
      {set.approveRefusal && <Note text="No approval is possible until the status is current and whole" />}
    </Card>
  );
}

/** Lists together the Applications that get the same release. */
export function ReleaseList({ releases, approve }: { releases: Release[]; approve?: Requests["approve"] }) {
  const groups = groupBy(releases, ({ entry, approval }) => JSON.stringify([entry.rollout?.revision, approval.revisions, approval.changes]));
  return (
    <ul className="aps-list">
      {[...groups].map(([key, same]) => (
        <li key={key}>
          <dl className="aps-facts">
            <dt>For</dt>
            <dd>
              {same.map(({ entry, approval }) => (
                <p key={entry.name}>
                  <strong>{entry.name}</strong> <code title="The id of the release">{approval.release}</code>{" "}
                  {approve && <button type="button" className="aps-link" aria-label={`Only ${entry.name}`} onClick={() => approve([{ entry, approval }])}>Only this one</button>}
                </p>
              ))}
            </dd>
            {same[0].entry.rollout?.revision && <><dt>Runs now</dt><dd>{same[0].entry.rollout.revision}</dd></>}
            <dt>Release</dt>
            <dd>{same[0].approval.revisions?.map((revision, i) => <p key={i}>{revision}</p>)}</dd>
            {same[0].approval.changes && <><dt>Changes</dt><dd>{same[0].approval.changes.join(", ")}</dd></>}
          </dl>
        </li>
      ))}
    </ul>
  );
}

export function Deletions({ set, requests }: Props) {
  const entries = React.useMemo(() => heldDeletions(set.status), [set.status]);
  const [shown, more] = useFew(entries, 10);
  const held = set.status.heldDeletions;
  if (!held) return null;
  const whole = entries.length === held.count;
  const button = requests && !set.confirmRefusal && whole && (
    <button type="button" className="aps-button aps-primary" onClick={() => requests.confirm(entries)}>Review and confirm</button>
  );
  return (
    <Card title={count(held.count, "held deletion")} tone="person" aside={button}>
      <p>{held.message}</p>
      <DeletionList entries={shown} />
      {more}
      {held.digest && whole && !set.confirmRefusal && <p className="aps-muted">The digest of this list is <code>{held.digest}</code>.</p>}
      {set.confirmRefusal && isCurrent(set) && <Note text={set.confirmRefusal} />}
      {!whole && <Note text={`The list has ${entries.length} of them, so it cannot be confirmed here`} />}
    </Card>
  );
}

export function DeletionList({ entries }: { entries: Entry[] }) {
  return (
    <ul className="aps-names">
      {entries.map(({ name, origin }) => <li key={name}><strong>{name}</strong> <bdi className="aps-muted">{origin}</bdi></li>)}
    </ul>
  );
}
