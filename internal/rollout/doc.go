// Package rollout decides which Applications of a set may be written, synced and deleted now. One engine over ordered
// groups serves sync waves and RollingSync. It does no I/O and reads no clock.
//
// Argo CD's automated sync is turned off in every Application, and the engine starts each sync itself, pinned to the
// revision that the earlier groups are ready at. So nothing can race ahead, not even while the controller is down.
//
// # Calling protocol
//
//  1. Call [NewStrategy] for the set, and [Strategy.Prepare] for each rendered Application. Compare and write only what
//     Prepare returns.
//  2. Call [Strategy.Decide] whenever the set, an Application or its status changes, and after
//     [Decision.RequeueAfter]. Pass every wanted element, also those that failed and have no name.
//  3. Unless a member is held, write its spec, operation and refresh annotation in one patch that is guarded by the
//     resourceVersion of [Member.Live]. Refresh may be asked of a held member: then write the annotation alone. Write
//     an operation or a refresh whatever the policy is, since Decide has applied it.
//  4. Store each [MemberDecision.Rollout] and hand it back as [Member.Previous].
//
// Any of these writes may be lost. The order rests on the live Applications alone, which must include the caller's own
// writes; a stale view of anybody else's only delays.
package rollout
