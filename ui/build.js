// Builds the committed bundles, or with the argument "tests" the tests and the sandbox that they run against.
import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import process from "node:process";
import { build } from "esbuild";

const dist = "../internal/cli/webui/dist";
const extension = "extension-appsetstatus.js";

/** @type {import("esbuild").BuildOptions} */
const forBrowsers = { bundle: true, minify: true, format: "iife", target: ["chrome111", "firefox121", "safari16.4"], legalComments: "eof" };

if (process.argv[2] === "tests") {
  rmSync(".build", { recursive: true, force: true });
  await build({ entryPoints: ["test/*.test.ts", "test/benchmark.ts"], outdir: ".build", bundle: true, packages: "external", platform: "node", format: "esm", sourcemap: true });
  await build({ ...forBrowsers, entryPoints: ["test/argocd/shell.tsx"], outdir: ".build" });
  execFileSync("go", ["build", "-ldflags=-w", "-o", ".build/", "../cmd/sandbox", "../cmd/appsetstatus"], { stdio: "inherit" });
} else {
  await build({ ...forBrowsers, entryPoints: { app: "src/page/main.tsx", index: "src/page/index.html" }, outdir: `${dist}/page`, loader: { ".html": "copy" } });
  // Argo CD loads one script, and lends it React.
  const styles = await build({ ...forBrowsers, entryPoints: ["src/style.css"], write: false });
  await build({
    ...forBrowsers,
    entryPoints: ["src/extension/main.tsx"],
    outfile: `${dist}/${extension}`,
    alias: { react: "./src/extension/react.ts" },
    define: { STYLES: JSON.stringify(styles.outputFiles[0]?.text) },
  });
  copyFileSync(`${dist}/${extension}`, `../charts/appsetstatus/files/${extension}`);
}
