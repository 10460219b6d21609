// Package rollout decides what each Application of a set may be now, over groups that come from sync waves or from
// RollingSync steps. It does no I/O and reads no clock.
//
// A set with releases ([Strategy.Releases]) keeps its automated sync. Each Application is given a [Target], whose pins
// keep it from racing ahead, and Argo CD deploys that. The files named release_* decide this.
//
// A plain RollingSync has automated sync turned off, as in Argo CD, and is told when to start each sync. The files named
// sync_* decide this.
//
// Call [Strategy.Decide] whenever the set, an Application or its status changes, and after [Decision.RequeueAfter]. Pass
// every wanted element, also those that failed and have no name. Make the writes for one Application in one patch that is
// guarded by the resourceVersion of [Member.Live]. Store each [MemberDecision.Rollout], and hand it back as
// [Member.Previous]. Any of these writes may be lost, which only delays.
package rollout
