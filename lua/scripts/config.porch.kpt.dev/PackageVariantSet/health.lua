-- Porch's PackageVariantSet. Ready means that its PackageVariants exist, not that they are ready. Its status names no
-- generation, so after an edit it may still describe the old spec.
local conditions = { Ready = {}, Stalled = {} }
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type] = condition
end

local ready, stalled = conditions.Ready, conditions.Stalled
if stalled.status == "True" then
  -- Porch goes on by itself when the upstream appears.
  return { status = stalled.reason == "UpstreamNotFound" and "Progressing" or "Degraded", message = stalled.message }
end
return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message or "Waiting for Porch" }
