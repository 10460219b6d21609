import React from "react";
import type { Answer, Entry, Release as NumberedRelease, Request } from "../generated/types";
import { RequestError, type Action, type Host, type ShownSet } from "../host";
import { heldDeletions, waitingReleases, type Release } from "../model/entries";
import { pauseOf } from "../model/sets";
import { count, sentence } from "../model/text";
import { DeletionList, ReleaseList } from "./Decisions";
import { Notice } from "./parts";
import { changedBy, Heads } from "./ReleaseGrid";

export interface Requests {
  refresh: () => void;
  pause: (application?: string) => void;
  resume: (application?: string) => void;
  approve: (releases: Release[]) => void;
  confirm: (deletions: Entry[]) => void;
  rollBack: (release: NumberedRelease) => void;
  endRollback: () => void;
  promote: (release: NumberedRelease) => void;
}

/** A request with what was shown for it, fixed at the moment when the dialog opened. */
interface Question {
  action: Action;
  request: Omit<Request, "uid">;
  title: string;
  body: React.ReactNode;
  answer: string;
  asksWhy?: boolean;
  /** Reports whether the question still fits the set. */
  stands?: (set: ShownSet) => boolean;
}

/** Returns the requests that the host can send, with the dialog that asks first and the notice of the last outcome. */
export function useRequests(host: Host, set: ShownSet): { requests?: Requests; outcome: React.ReactNode; dialog: React.ReactNode } {
  const [question, setQuestion] = React.useState<Question>();
  const [result, setResult] = React.useState<Answer | RequestError>();
  const ask = (next: Question) => void host.checkRight(set, next.action).then(() => setQuestion(next), (thrown: unknown) => setResult(RequestError.from(thrown)));
  const send = async (action: Action, request: Omit<Request, "uid">) => {
    setResult(undefined);
    setResult(await host.act(set, action, { ...request, uid: set.uid }).catch((thrown: unknown) => RequestError.from(thrown)));
    setQuestion(undefined);
  };
  const requests: Requests = {
    refresh: () => void send("refresh", {}),
    pause: (application) => ask({
      action: "pause", request: { application }, title: `Pause ${application ?? set.name}?`, answer: "Pause", asksWhy: true,
      body: <p>The controller then creates, updates, deletes and syncs nothing {application ? "of this Application" : "in this set"}. A sync that has begun is not stopped.</p>,
    }),
    resume: (application) => ask({
      action: "resume", request: { application }, title: `Resume ${application ?? set.name}?`, answer: "Resume",
      body: <>{!application && <Unheld set={set} />}<p>What has waited then goes out, in its order.</p></>,
      // Or it would lift a colleague's newer pause, or end a rollback.
      stands: (now) => (application ? pauseOf(now.status, application) === pauseOf(set.status, application) : now.paused === set.paused),
    }),
    approve: (releases) => ask(approval(releases)),
    confirm: (deletions) => ask(confirmation(deletions)),
    rollBack: (release) => ask(rollback(set, release)),
    endRollback: () => ask({
      action: "resume", request: {}, title: `End the rollback of ${set.name}?`, answer: "End the rollback",
      body: <><p>The newest release then starts at the first wave. Go on only if it has the fix.</p><Heads heads={set.status.releases?.[0]?.heads} /></>,
      stands: (now) => !now.paused && now.status.rolledBackTo === set.status.rolledBackTo,
    }),
    promote: (release) => ask({
      action: "promote", request: { number: release.number }, title: `Promote release ${release.number}?`, answer: "Promote", asksWhy: true,
      body: <><p>It skips the soaks and the gates, and keeps the order and the approvals.</p><Heads heads={release.heads} /></>,
    }),
  };
  const dialog = question && (
    <Dialog question={question} stands={question.stands?.(set) ?? true} close={() => setQuestion(undefined)} send={(reason) => send(question.action, { ...question.request, reason })} />
  );
  const outcome = <div role="status" className="aps-outcome">{result && <Outcome result={result} dismiss={() => setResult(undefined)} />}</div>;
  return { requests: set.readOnly ? undefined : requests, outcome, dialog };
}

function approval(releases: Release[]): Question {
  const ids = releases.map((release) => release.approval.release);
  return {
    action: "approve", request: { releases: ids }, title: `Let out ${count(ids.length, "release")}?`, answer: "Approve",
    body: <><p>The approval is for exactly these specs and revisions. Anything newer waits again.</p><ReleaseList releases={releases} /></>,
    stands: (set) => {
      const waiting = new Set(waitingReleases(set.status).map((release) => release.approval.release));
      return ids.every((id) => waiting.has(id));
    },
  };
}

/** The deletions that only the pause holds. */
function Unheld({ set }: { set: ShownSet }) {
  const entries = (set.status.applications ?? []).filter(({ deletion }) => deletion && !deletion.hold);
  return entries.length === 0 ? null : <><p>These are no longer generated, and may then be deleted:</p><DeletionList entries={entries} /></>;
}

function rollback(set: ShownSet, release: NumberedRelease): Question {
  const names = changedBy(set.status, release);
  return {
    action: "rollback", request: { number: release.number }, title: `Go back to release ${release.number}?`, answer: "Roll back", asksWhy: true,
    body: (
      <>
        <Heads heads={release.heads} />
        <p>These go back at once, with no soak, gate or approval, unless that release lacks them: {names.join(", ")}.</p>
        <p>The hooks of that release run again. What a later one did to data, such as a migration, is not undone, and no deleted Application comes back.</p>
      </>
    ),
    stands: (now) => now.status.rollbackTarget === release.number && changedBy(now.status, release).join() === names.join(),
  };
}

function confirmation(deletions: Entry[]): Question {
  const namesOf = (entries: Entry[]) => entries.map((entry) => entry.name).sort();
  const names = namesOf(deletions);
  return {
    action: "confirm", request: { deletions: names }, title: `Delete ${count(names.length, "Application")}?`, answer: "Delete",
    body: <><p>Unless the set preserves them, the resources that they deployed are deleted too. The confirmation is for exactly this list.</p><DeletionList entries={deletions} /></>,
    stands: (set) => namesOf(heldDeletions(set.status)).join() === names.join(),
  };
}

function Dialog({ question, stands, close, send }: { question: Question; stands: boolean; close: () => void; send: (reason: string) => Promise<void> }) {
  const dialog = React.useRef<HTMLDialogElement>(null);
  const [reason, setReason] = React.useState("");
  const [sending, setSending] = React.useState(false);
  React.useLayoutEffect(() => {
    const opened = dialog.current;
    opened?.showModal();
    // Closing gives the focus back to the button that opened it.
    return () => opened?.close();
  }, []);
  const submit = (event: React.SyntheticEvent) => {
    event.preventDefault();
    setSending(true);
    void send(reason);
  };
  return (
    // Argo CD closes its panel on an Escape that reaches it.
    <dialog ref={dialog} className="aps-dialog" aria-label={question.title} onClose={close} onCancel={(event) => sending && event.preventDefault()} onKeyDown={(event) => event.stopPropagation()}>
      <form onSubmit={submit}>
        <h3>{question.title}</h3>
        <div className="aps-dialog-body">{question.body}</div>
        {question.asksWhy && <label>Reason, for whoever reads the status<input type="text" value={reason} onChange={(event) => setReason(event.target.value)} /></label>}
        {!stands && !sending && <Notice tone="person" alert>This has changed since it was shown. Cancel, and review it again.</Notice>}
        <div className="aps-buttons">
          <button type="button" className="aps-button" onClick={close} disabled={sending}>Cancel</button>
          <button type="submit" className={`aps-button ${question.action === "confirm" ? "aps-danger" : "aps-primary"}`} disabled={!stands || sending}>{question.answer}</button>
        </div>
      </form>
    </dialog>
  );
}

function Outcome({ result, dismiss }: { result: Answer | RequestError; dismiss: () => void }) {
  const notice = React.useRef<HTMLDivElement>(null);
  React.useEffect(() => {
    notice.current?.scrollIntoView({ block: "nearest" });
  }, [result]);
  const failed = result instanceof RequestError;
  return (
    <div ref={notice}>
      <Notice tone={failed ? "failed" : result.pending ? "unknown" : "ready"}>
        {failed && <strong>{result.refused || result.code === 409 ? "The request was refused." : "The request may not have got through."} </strong>}
        <bdi>{(failed ? [result.message] : result.lines).map(sentence).join(" ")}</bdi>{" "}
        <button type="button" className="aps-link" onClick={dismiss}>Dismiss</button>
      </Notice>
    </div>
  );
}
