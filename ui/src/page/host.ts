import type { Answer, HistoryLine, Settings, Update } from "../generated/types";
import { RequestError, type Host, type SetKey } from "../host";

/** The server writes a line at least every 30 seconds, or the fault that keeps it from doing so. */
const silenceMilliseconds = 75_000;
const tokenKey = "appsetstatus-token";

/** Moves the token from the address to the origin's storage, so that a copied link has none. */
export function keepToken(): void {
  const token = new URLSearchParams(location.search).get("token");
  if (token) {
    localStorage.setItem(tokenKey, token);
    history.replaceState(history.state, "", location.pathname + location.hash);
  }
}

async function call(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { Authorization: `Bearer ${localStorage.getItem(tokenKey) ?? ""}` };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => {
    throw new RequestError(0, "The server does not answer. Is it still running?");
  });
  if (!response.ok) throw new RequestError(response.status, (await response.text()).trim());
  return response;
}

function pathOf(key?: SetKey): string {
  return key ? `sets/${encodeURIComponent(key.namespace)}/${encodeURIComponent(key.name)}` : "sets";
}

async function* linesOf(response: Response): AsyncGenerator<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const [rest = "", ...starts] = chunk.value.split("\n");
    line += rest;
    for (const start of starts) {
      yield line;
      line = start;
    }
  }
}

export async function readSettings(): Promise<Settings> {
  return (await (await call("settings")).json()) as Settings;
}

export function pageHost(settings: Settings): Host {
  return {
    argoCDURL: settings.argoCDURL,
    noSets: settings.namespace ? `The namespace ${settings.namespace} has no ApplicationSet. Start with -n or -A to look elsewhere.` : "This cluster has no ApplicationSet.",

    async follow(key, report, signal) {
      const stream = new AbortController();
      const end = () => stream.abort();
      signal.addEventListener("abort", end);
      let watchdog = setTimeout(end, silenceMilliseconds);
      try {
        for await (const line of linesOf(await call(pathOf(key), { signal: stream.signal }))) {
          clearTimeout(watchdog);
          watchdog = setTimeout(end, silenceMilliseconds);
          const { sets, fault } = JSON.parse(line) as Update;
          if (fault) report(new RequestError(fault.code, fault.message));
          if (sets) report(sets);
        }
      } finally {
        clearTimeout(watchdog);
        signal.removeEventListener("abort", end);
      }
      throw new RequestError(0, "The server closed the connection.");
    },

    async history(set) {
      return ((await (await call(`${pathOf(set)}/history`)).json()) as HistoryLine[] | null) ?? [];
    },

    async checkRight(set, action) {
      await call(`${pathOf(set)}/${action}/right`, { method: "POST" });
    },

    async act(set, action, request) {
      const response = await call(`${pathOf(set)}/${action}`, { method: "POST", body: JSON.stringify(request) });
      return (await response.json()) as Answer;
    },
  };
}
