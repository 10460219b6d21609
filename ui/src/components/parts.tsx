import React from "react";
import type { Summary } from "../generated/types";
import type { Host, RequestError } from "../host";
import type { Tone } from "../model/entries";
import { age, isWebAddress, sentence, validName } from "../model/text";

const shapes: Record<Tone, React.ReactNode> = {
  ready: <><circle cx="8" cy="8" r="7" className="aps-solid" /><path d="M4.8 8.3l2.2 2.2 4.2-4.6" className="aps-cut" /></>,
  failed: <><rect x="1.5" y="1.5" width="13" height="13" rx="2.5" className="aps-solid" /><path d="M5.4 5.4l5.2 5.2m0-5.2l-5.2 5.2" className="aps-cut" /></>,
  person: <><path d="M8 1.6l7 12.6H1z" className="aps-solid" /><path d="M8 6.2v3.2m0 2.6v.1" className="aps-cut" /></>,
  waiting: <><circle cx="8" cy="8" r="6.6" /><path d="M8 4.6V8l2.4 1.6" /></>,
  unknown: <><circle cx="8" cy="8" r="6.6" /><path d="M6.2 6.5a1.85 1.85 0 1 1 2.7 1.6c-.6.3-.9.6-.9 1.1m0 2.3v.1" /></>,
  unreached: <path d="M5 8h6" />,
};

/** An icon needs a label unless the text beside it says the same. */
export function Icon({ tone, label }: { tone: Tone; label?: string }) {
  return (
    <svg className={`aps-icon aps-${tone}`} viewBox="0 0 16 16" role="img" aria-hidden={!label}>
      {label && <title>{label}</title>}
      {shapes[tone]}
    </svg>
  );
}

export function Card({ title, aside, tone, children }: { title: string; aside?: React.ReactNode; tone?: Tone; children: React.ReactNode }) {
  return (
    <section className="aps-card" aria-label={title}>
      <header className="aps-card-head">
        <h3>{tone && <Icon tone={tone} />}{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Notice({ tone, alert, children }: { tone: Tone; alert?: boolean; children: React.ReactNode }) {
  return (
    <div className={`aps-notice aps-${tone}`} role={alert ? "alert" : undefined}>
      <Icon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

export function FaultNotice({ fault }: { fault: RequestError }) {
  const otherwise = fault.code === 404 ? "Not found." : "No updates arrive. The page keeps trying.";
  return (
    <Notice tone="failed" alert>
      <strong>{fault.refused ? "The request was refused." : otherwise}</strong> <bdi>{fault.message}</bdi>
    </Notice>
  );
}

export function Empty({ children }: { children: React.ReactNode }) {
  return <p className="aps-empty" role="status">{children}</p>;
}

export function Age({ since }: { since: string }) {
  const [now, setNow] = React.useState(Date.now);
  React.useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 15_000);
    return () => clearInterval(timer);
  }, []);
  return <time dateTime={since} title={new Date(since).toLocaleString()}>{age(since, now)}</time>;
}

export function Counts({ summary }: { summary: Summary }) {
  const parts = ([["failed", "failed"], ["progressing", "waiting"], ["ready", "ready"]] as const).filter(([state]) => summary[state] > 0);
  return (
    <div className="aps-counts">
      <div className="aps-bar" aria-hidden>
        {parts.map(([state, tone]) => <span key={state} className={`aps-${tone}`} style={{ flexGrow: summary[state] }} />)}
      </div>
      {parts.map(([state]) => `${summary[state].toLocaleString("en")} ${state}`).join(" · ") || "No Applications"}
    </div>
  );
}

/** Shows one of our own remedies, whose commands stand between backticks. */
export function Remedy({ text }: { text: string }) {
  if (!text) return null;
  return (
    <p className="aps-remedy">
      <strong>What to do</strong>
      <span>{text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</span>
    </p>
  );
}

export function Note({ text }: { text: string }) {
  return <p className="aps-muted">{sentence(text)}</p>;
}

/** Anything but a web address stays text. */
export function Link({ to, children }: { to: string; children: React.ReactNode }) {
  return isWebAddress(to) ? <a href={to} rel="noreferrer">{children}</a> : <>{children}</>;
}

/** Returns the address of a page in Argo CD, or nothing. */
export function inArgoCD(host: Host, path: string): string {
  return host.argoCDURL && host.argoCDURL.replace(/\/+$/, "") + path;
}

export function applicationPage(host: Host, namespace: string, name: string): string {
  return validName(namespace) && validName(name) ? inArgoCD(host, `/applications/${namespace}/${name}`) : "";
}

/** Shows the first few items, and the others on request. */
export function useFew<T>(items: T[], few: number): [T[], React.ReactNode] {
  const [limit, setLimit] = React.useState(few);
  const hidden = items.length - limit;
  const step = Math.min(hidden, Math.max(few, 200));
  const more = hidden > 0 && (
    <button type="button" className="aps-link aps-more" onClick={() => setLimit(limit + step)}>
      Show {step} more{hidden > step && ` of ${hidden.toLocaleString("en")}`}
    </button>
  );
  return [items.slice(0, limit), more];
}
