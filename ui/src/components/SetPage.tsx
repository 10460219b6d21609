import React from "react";
import type { Host, SetKey, ShownSet } from "../host";
import { useLive } from "../live";
import { hasEntries, isCurrent } from "../model/sets";
import { sentence } from "../model/text";
import { linkTo, type Place } from "../place";
import { Applications } from "./Applications";
import { Causes } from "./Causes";
import { Deletions, Releases } from "./Decisions";
import { Sources, Takeover, Warnings } from "./Details";
import { Fallback } from "./Fallback";
import type { Filtering } from "./filters";
import { History } from "./History";
import { Empty, FaultNotice, inArgoCD, Link, Note, Notice } from "./parts";
import { ReleaseGrid } from "./ReleaseGrid";
import { useRequests } from "./requests";
import { Rollout } from "./Rollout";
import { Verdict } from "./Verdict";

export function SetPage({ host, setKey, inList, ...filtering }: Filtering & { host: Host; setKey: SetKey; inList?: boolean }) {
  const { sets, fault } = useLive(host, setKey);
  const set = sets?.[0];
  const page = set?.page && inArgoCD(host, set.page);
  return (
    <>
      {inList && (
        <nav className="aps-trail" aria-label="Location">
          <span><a href={linkTo({})}>All sets</a> / {setKey.namespace} / {setKey.name}</span>
          {page && <Link to={page}>The set in Argo CD</Link>}
        </nav>
      )}
      {fault && <FaultNotice fault={fault} />}
      {!set && !fault && <Empty>Reading the set…</Empty>}
      {set && <Sections key={set.uid} host={host} set={set} {...filtering} />}
    </>
  );
}

function Sections({ host, set, place, go }: Filtering & { host: Host; set: ShownSet }) {
  const { requests, outcome, dialog } = useRequests(host, set);
  const list = React.useRef<HTMLDivElement>(null);
  const showOnly = (filters: Place) => {
    go({ set: place.set, ...filters });
    list.current?.focus({ preventScroll: true });
    list.current?.scrollIntoView({ block: "start" });
  };
  return (
    <>
      <Verdict set={set} requests={requests} />
      {outcome}
      {dialog}
      {[set.livenessNote, ...(set.notes ?? [])].map((note) => note && <Notice key={note} tone="unknown">{sentence(note)}</Notice>)}
      <div className={isCurrent(set) ? "aps-stack" : "aps-stack aps-outdated"}>
        {!isCurrent(set) && hasEntries(set) && <Note text="What follows is the last status, which may no longer be true" />}
        <Deletions set={set} requests={requests} />
        <Releases set={set} requests={requests} />
        <Causes set={set} owner={place.owner} showOnly={showOnly} />
        <Rollout set={set} showOnly={showOnly} />
        <ReleaseGrid set={set} requests={requests} />
        <Takeover status={set.status} />
        <Warnings status={set.status} />
        {set.fallback && <Fallback host={host} set={set} fallback={set.fallback} />}
        {hasEntries(set) && <div ref={list} tabIndex={-1}><Applications host={host} set={set} requests={requests} place={place} go={go} /></div>}
        <Sources status={set.status} />
        <History host={host} set={set} />
      </div>
      {set.readOnly && <Note text={set.readOnly} />}
      {host.caveat && <Note text={host.caveat} />}
    </>
  );
}
