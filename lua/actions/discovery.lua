-- The actions that appsetstatus offers on an ApplicationSet.
local status = obj.status or {}
local paused = false
for _, pause in ipairs(status.pauses or {}) do
  paused = paused or not pause.application
end
local deleting = obj.metadata.deletionTimestamp ~= nil

-- Entries may be in reports, which a script cannot read. An action is disabled only if it is sure to have no use.
local hasStatus = (status.observedGeneration or 0) > 0
local mayAwaitApproval = not hasStatus or ((status.summary or {}).omitted or 0) > 0
for _, entry in ipairs(status.applications or {}) do
  local approval = (entry.rollout or {}).approval
  mayAwaitApproval = mayAwaitApproval or (approval ~= nil and approval.at == nil)
end
local mayAwaitConfirmation = not hasStatus or ((status.heldDeletions or {}).digest or "") ~= ""
local lacksReleases = deleting or hasStatus and not status.releases

return {
  pause = { displayName = "Pause", iconClass = "fa fa-fw fa-pause", disabled = paused, params = { { name = "reason" } } },
  resume = { displayName = "Resume", iconClass = "fa fa-fw fa-play", disabled = hasStatus and not paused and not status.rolledBackTo },
  refresh = { displayName = "Read the sources", iconClass = "fa fa-fw fa-redo", disabled = deleting },
  approve = {
    displayName = "Approve a release", iconClass = "fa fa-fw fa-check",
    disabled = deleting or not mayAwaitApproval, params = { { name = "release" } },
  },
  confirm = {
    displayName = "Confirm deletions", iconClass = "fa fa-fw fa-trash",
    disabled = not mayAwaitConfirmation, params = { { name = "digest" } },
  },
  rollback = { displayName = "Roll back", iconClass = "fa fa-fw fa-history", disabled = lacksReleases, params = { { name = "release" }, { name = "reason" } } },
  promote = { displayName = "Promote a release", iconClass = "fa fa-fw fa-forward", disabled = lacksReleases, params = { { name = "release" }, { name = "reason" } } },
}
