// Package simulator has only tests. They run the real reconciler against an API server, a Git server, an Argo CD and a
// clock that exist only in memory.
//
// Passes and renderings run as tasks, one at a time, and stop before each request and each read of a cache. A seeded
// scheduler then picks what happens next, so any event can come between any two steps, and a seed repeats its history.
// An oracle holds each write, and each calm moment, against the rules. It knows only what the world did and what the
// controller stored, and shares no code with the planner.
//
// There are three kinds of history. In one, the rows of a set come and go, and the rules are those of docs/safety.md. In
// another, in the files release_*, several sets release to a fleet under the controls of docs/releases.md. In the third,
// workloads move between names and sets. Argo CD is the same in all: see the package argomodel.
package simulator
