import React from "react";

const fields = ["set", "name", "q", "state", "reason", "owner", "namespace", "lane", "wave", "page"] as const;

/** The set, the filters and the page of the list. A page has them in the fragment of its address. */
export type Place = Partial<Record<(typeof fields)[number], string>>;

export function currentPlace(): Place {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(fields.flatMap((field) => (given.get(field) ? [[field, given.get(field) ?? ""]] : [])));
}

/** A bare fragment would be resolved against Argo CD's base element. */
export function linkTo(place: Place): string {
  const given = new URLSearchParams(Object.entries(place).filter(([, value]) => value));
  return `${location.pathname}${location.search}#${given.toString().replaceAll("%2F", "/")}`;
}

/** Returns the place, and a function that changes it without a step in the browser's history. */
export function usePlace(): [Place, (place: Place) => void] {
  const [, rerender] = React.useReducer((renders: number) => renders + 1, 0);
  React.useEffect(() => {
    addEventListener("hashchange", rerender);
    return () => removeEventListener("hashchange", rerender);
  }, []);
  const replace = (place: Place) => {
    history.replaceState(history.state, "", linkTo(place));
    rerender();
  };
  return [currentPlace(), replace];
}
