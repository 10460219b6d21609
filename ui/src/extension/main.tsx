import React from "react";
import { Boundary, OneSet, Sets } from "../components/Root";
import type { Metadata } from "./api";
import { extensionHost } from "./host";
import { Details, setOf, Summary, type Application } from "./Team";

/** The text of style.css, which the build puts in. */
declare const STYLES: string;

export interface TabProps {
  /** Absent for a set that its parent has not created yet. */
  resource?: { metadata: Metadata } | null;
  /** The parent in its tree, and the set itself on its own page. */
  application: { metadata: Metadata };
}

export interface PanelProps {
  application: Application;
  openFlyout: () => void;
}

export type FlyoutProps = Partial<Pick<PanelProps, "application">>;

export interface ExtensionsAPI {
  registerStatusPanelExtension(panel: React.ComponentType<PanelProps>, title: string, id: string, flyout: React.ComponentType<FlyoutProps>): void;
  registerResourceExtension(tab: React.ComponentType<TabProps>, group: string, kind: string, title: string, options?: { icon: string }): void;
  registerSystemLevelExtension(page: React.ComponentType, title: string, path: string, icon: string): void;
}

function TabContent({ resource, application }: TabProps) {
  const { namespace, name, uid } = application.metadata;
  const inParent = uid !== resource?.metadata.uid;
  const host = React.useMemo(() => extensionHost(inParent ? { namespace, name } : undefined), [inParent, namespace, name]);
  if (!resource) return <p>The set does not exist yet.</p>;
  return <OneSet key={resource.metadata.uid} host={host} setKey={resource.metadata} />;
}

function Tab(props: TabProps) {
  return <Boundary><TabContent {...props} /></Boundary>;
}

function PageContent() {
  return <Sets host={React.useMemo(() => extensionHost(), [])} />;
}

function Page() {
  return <div className="aps-page"><Boundary><PageContent /></Boundary></div>;
}

function Panel({ application, openFlyout }: PanelProps) {
  const set = setOf(application);
  return set && (
    <div className="application-status-panel__item aps-panel">
      <Boundary><Summary key={application.metadata.uid} application={application} set={set} open={openFlyout} /></Boundary>
    </div>
  );
}

function Flyout({ application }: FlyoutProps) {
  const set = application && setOf(application);
  return set && <Boundary><Details key={application.metadata.uid} application={application} set={set} /></Boundary>;
}

const { extensionsAPI } = window as unknown as { extensionsAPI: ExtensionsAPI };
document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));
extensionsAPI.registerResourceExtension(Tab, "argoproj.io", "ApplicationSet", "Status", { icon: "fa fa-list-check" });
extensionsAPI.registerStatusPanelExtension(Panel, "ApplicationSet", "appsetstatus", Flyout);

// Argo CD loses a page that is registered before it has drawn itself.
function registerPage(): void {
  if (document.getElementById("app")?.firstChild) extensionsAPI.registerSystemLevelExtension(Page, "AppSet Status", "/appsetstatus", "fa-list-check");
  else setTimeout(registerPage, 20);
}
registerPage();
