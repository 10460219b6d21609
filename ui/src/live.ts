import React from "react";
import { RequestError, sleep, type Host, type SetKey, type ShownSet } from "./host";
import { asStale } from "./model/sets";

export const retryMilliseconds = 2000;

export interface Live {
  /** Absent before the first reading, and once the sets are gone or refused. */
  sets?: ShownSet[];
  fault?: RequestError;
}

/** Follows one set, or all. What was read before a fault, or before the window was hidden, reads as stale. */
export function useLive(host: Host, key?: SetKey): Live {
  const [live, setLive] = React.useState<Live>({});
  const visible = useVisible();
  const namespace = key?.namespace;
  const name = key?.name;

  React.useEffect(() => {
    const outdate = (why: string, fault?: RequestError) => {
      setLive((last) => ({ sets: last.sets?.map((set) => asStale(set, why)), fault }));
    };
    // A browser has only six connections to a host, and a hidden window needs none.
    if (!visible) {
      outdate("the page was in the background, and is catching up");
      return undefined;
    }
    const stop = new AbortController();
    const report = (reading: ShownSet[] | RequestError) => {
      if (stop.signal.aborted) return;
      if (!(reading instanceof RequestError)) setLive({ sets: reading });
      else if (reading.refused || reading.code === 404) setLive({ fault: reading });
      else outdate("the page gets no updates, so this may no longer be true", reading);
    };
    const followed = namespace === undefined || name === undefined ? undefined : { namespace, name };
    void (async () => {
      while (!stop.signal.aborted) {
        await host.follow(followed, report, stop.signal).catch((thrown: unknown) => report(RequestError.from(thrown)));
        await sleep(retryMilliseconds);
      }
    })();
    return () => stop.abort();
  }, [host, namespace, name, visible]);
  return live;
}

function useVisible(): boolean {
  const [visible, setVisible] = React.useState(!document.hidden);
  React.useEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return visible;
}
