// A page that offers what Argo CD's offers to an extension. Like that one, it puts nothing around a tab to catch a fault.
import React from "react";
import { createRoot } from "react-dom/client";
import type { ExtensionsAPI, FlyoutProps, PanelProps, TabProps } from "../../src/extension/main";

let Tab: React.ComponentType<TabProps> | undefined;
let status: { Panel: React.ComponentType<PanelProps>; Flyout: React.ComponentType<FlyoutProps> } | undefined;
let addPage: ((page: { Page: React.ComponentType; path: string }) => void) | undefined;

const extensionsAPI: ExtensionsAPI = {
  registerResourceExtension(tab, group, kind) {
    if (`${group}/${kind}` === "argoproj.io/ApplicationSet") Tab = tab;
  },
  registerStatusPanelExtension(Panel, _title, _id, Flyout) {
    status = { Panel, Flyout };
  },
  // One that comes before the page is drawn is lost.
  registerSystemLevelExtension: (Page, _, path) => addPage?.({ Page, path }),
};
Object.assign(window, { React, extensionsAPI });

function Shell({ tab, application }: FlyoutProps & { tab?: TabProps }) {
  const [open, setOpen] = React.useState(false);
  const [extension, setExtension] = React.useState<{ Page: React.ComponentType; path: string }>();
  React.useLayoutEffect(() => {
    addPage = setExtension;
  }, []);
  return (
    <div className="theme-light">
      <nav>The rest of Argo CD</nav>
      {extension && location.pathname.endsWith(extension.path) && <extension.Page />}
      {Tab && tab && <Tab {...tab} />}
      {status && application && <div style={{ display: "flex" }}><status.Panel application={application} openFlyout={() => setOpen(true)} /></div>}
      {status && open && <status.Flyout application={application} />}
    </div>
  );
}

addEventListener("load", () => {
  const props = Object.fromEntries([...new URLSearchParams(location.search)].map(([name, value]) => [name, JSON.parse(value) as unknown]));
  createRoot(document.getElementById("app") ?? document.body).render(<Shell {...props} />);
});
