import { currentPlace } from "../place";

const saveMilliseconds = 100;

/** Names the tab after the set that it shows. */
export function followTitle(): void {
  const apply = () => (document.title = `${currentPlace().set ?? "All sets"} · appsetstatus`);
  addEventListener("hashchange", apply);
  apply();
}

/** Restores the scroll position after Back and a reload. The browser would try before the sets are read. */
export function keepScroll(): void {
  history.scrollRestoration = "manual";
  let wanted: number | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const save = () => {
    if (wanted === undefined) history.replaceState({ scrollY }, "");
  };
  const restore = () => {
    if (wanted === undefined || document.documentElement.scrollHeight - innerHeight < Math.floor(wanted)) return;
    scrollTo(0, wanted);
    wanted = undefined;
  };
  const arrive = () => {
    clearTimeout(timer);
    wanted = (history.state as { scrollY?: number } | null)?.scrollY ?? 0;
    // The view that is being left is still there, and says nothing of the next one's height.
    if (wanted === 0) restore();
  };
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, saveMilliseconds);
  });
  for (const input of ["wheel", "pointerdown", "keydown"]) addEventListener(input, () => (wanted = undefined));
  addEventListener("click", save, { capture: true });
  addEventListener("hashchange", arrive);
  new ResizeObserver(() => {
    if (document.querySelector(".aps-card")) restore();
  }).observe(document.body);
  arrive();
}
