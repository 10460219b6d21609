-- Each parameter has the id of a release. An id names a spec and revisions, so nothing newer goes out.
local waiting = {}
for _, entry in ipairs(status.applications or {}) do
  local approval = (entry.rollout or {}).approval
  if approval and not approval.at then
    waiting[approval.release] = true
  end
end
local hasEveryEntry = (status.observedGeneration or 0) > 0 and ((status.summary or {}).omitted or 0) == 0

local releases = {}
for _, release in pairs(actionParams) do
  if #release ~= 16 then
    error("give the id that the Status tab shows with the release: 16 hexadecimal digits", 0)
  elseif hasEveryEntry and not waiting[release] then
    error("nothing was approved: the release " .. release .. " does not wait for an approval now", 0)
  end
  table.insert(releases, release)
end
if #releases == 0 then
  error("give the id that the Status tab shows with the release", 0)
end
table.sort(releases)
return request({ action = "Approve", approvals = releases })
