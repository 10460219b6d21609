-- The actions that appsetstatus offers on an ApplicationSet.
local annotations, status = obj.metadata.annotations or {}, obj.status or {}
-- Argo CD gives this script no string library, so it knows only the usual spellings.
local paused = true
for _, no in ipairs({ "", "0", "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF" }) do
  paused = paused and (annotations["appsetstatus.io/paused"] or "") ~= no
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

return {
  pause = { displayName = "Pause", iconClass = "fa fa-fw fa-pause", disabled = paused, params = { { name = "reason" } } },
  resume = { displayName = "Resume", iconClass = "fa fa-fw fa-play", disabled = not paused },
  refresh = { displayName = "Read the sources", iconClass = "fa fa-fw fa-redo", disabled = deleting },
  approve = {
    displayName = "Approve a release", iconClass = "fa fa-fw fa-check",
    disabled = deleting or not mayAwaitApproval, params = { { name = "release" } },
  },
  confirm = {
    displayName = "Confirm deletions", iconClass = "fa fa-fw fa-trash",
    disabled = not mayAwaitConfirmation, params = { { name = "digest" } },
  },
}
