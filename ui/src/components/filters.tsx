import React from "react";
import type { Tone } from "../model/entries";
import { compareText } from "../model/text";
import type { Place } from "../place";
import { Icon } from "./parts";

export interface Filtering {
  place: Place;
  go: (place: Place) => void;
}

export function Search({ label, place, go }: Filtering & { label: string }) {
  return <input type="search" aria-label={label} placeholder={label} value={place.q ?? ""} onChange={(event) => go({ ...place, page: "", q: event.target.value })} />;
}

/** A choice is offered once there are enough values to choose among, or a link has made it. */
export function Choice({ field, values, fewest = 1, place, go }: Filtering & { field: "owner" | "namespace" | "reason"; values: string[]; fewest?: number }) {
  const chosen = place[field];
  const options = [...new Set(chosen ? [chosen, ...values] : values)].sort(compareText);
  if (!chosen && options.length < fewest) return null;
  return (
    <select aria-label={`Filter by ${field}`} value={chosen ?? ""} onChange={(event) => go({ ...place, page: "", [field]: event.target.value })}>
      <option value="">Any {field}</option>
      {options.map((value) => <option key={value} value={value}>{value}</option>)}
    </select>
  );
}

/** Takes any owner, where the entries that were read may not have all. */
export function AnyOwner({ values, place, go }: Filtering & { values: string[] }) {
  const id = React.useId();
  return (
    <>
      <input type="text" list={id} aria-label="Filter by owner" placeholder="Any owner" value={place.owner ?? ""} onChange={(event) => go({ ...place, page: "", owner: event.target.value })} />
      <datalist id={id}>{[...new Set(values)].sort(compareText).map((value) => <option key={value} value={value} />)}</datalist>
    </>
  );
}

export interface StateOption {
  state: string;
  label: string;
  tone: Tone;
  count: number;
}

export function States({ options, place, go }: Filtering & { options: StateOption[] }) {
  return (
    <div className="aps-chips" role="group" aria-label="Filter by state">
      {options
        .filter(({ state, count }) => count > 0 || state === place.state)
        .map(({ state, label, tone, count }) => (
          <button key={state} type="button" className="aps-chip" aria-pressed={state === place.state} onClick={() => go({ ...place, page: "", state: state === place.state ? "" : state })}>
            <Icon tone={tone} />{label} <b>{count.toLocaleString("en")}</b>
          </button>
        ))}
    </div>
  );
}

export function ClearFilters({ place, go }: Filtering) {
  const { set, ...filters } = place;
  if (!Object.values({ ...filters, page: "" }).some(Boolean)) return null;
  return <button type="button" className="aps-link" onClick={() => go({ set })}>Clear filters</button>;
}

const pageSize = 50;

/** Returns one page of the items, and its controls. */
export function usePages<T>(items: T[], { place, go }: Filtering): [T[], React.ReactNode] {
  const last = Math.max(0, Math.ceil(items.length / pageSize) - 1);
  const page = Math.max(0, Math.min((Number.parseInt(place.page ?? "") || 1) - 1, last));
  const shown = items.slice(page * pageSize, (page + 1) * pageSize);
  const turn = (to: number, button: Element) => {
    go({ ...place, page: to > 0 ? String(to + 1) : "" });
    button.closest(".aps-card")?.scrollIntoView({ block: "start" });
  };
  const button = (label: string, to: number) => (
    <button type="button" className="aps-button" disabled={to < 0 || to > last} onClick={(event) => turn(to, event.currentTarget)}>{label}</button>
  );
  const controls = last > 0 && (
    <nav className="aps-pages" aria-label="Pages">
      <span role="status">{(page * pageSize + 1).toLocaleString("en")} to {(page * pageSize + shown.length).toLocaleString("en")} of {items.length.toLocaleString("en")}</span>
      {button("Previous", page - 1)}
      {button("Next", page + 1)}
    </nav>
  );
  return [shown, controls];
}
