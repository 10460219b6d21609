import React from "react";
import { createRoot } from "react-dom/client";
import { FaultNotice } from "../components/parts";
import { Boundary, Sets } from "../components/Root";
import { RequestError } from "../host";
import { retryMilliseconds } from "../live";
import { followTitle, keepScroll } from "./browser";
import { keepToken, pageHost, readSettings } from "./host";
import "./page.css";

function followTheme(): void {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => document.documentElement.classList.toggle("theme-dark", dark.matches);
  dark.addEventListener("change", apply);
  apply();
}

const root = createRoot(document.getElementById("app") ?? document.body);

function show(scope: string, content: React.ReactNode): void {
  root.render(
    <>
      <header className="top"><h1>appsetstatus</h1>{scope}</header>
      <main>{content}</main>
    </>,
  );
}

function start(): void {
  readSettings().then(
    (settings) => show([settings.context, settings.namespace || "all namespaces"].filter(Boolean).join(" · "), <Sets host={pageHost(settings)} />),
    (thrown: unknown) => {
      show("", <Boundary><FaultNotice fault={RequestError.from(thrown)} /></Boundary>);
      setTimeout(start, retryMilliseconds);
    },
  );
}

followTheme();
keepToken();
followTitle();
keepScroll();
start();
