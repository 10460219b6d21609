-- Porch's PackageVariant. Its status names no generation, so after an edit it may still describe the old spec.
local status = obj.status or {}
local conditions = { Ready = {}, Stalled = {} }
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

if conditions.Stalled.status == "True" then
  -- Porch waits for a missing upstream, but gives it the reason of an invalid spec.
  local message, late = conditions.Stalled.message or "", "could not find upstream package revision"
  return { status = message >= late and message < late .. "\255" and "Progressing" or "Degraded", message = message }
end

-- Ready stays True when a downstream package was stored although its pipeline failed.
for _, target in ipairs(status.downstreamTargets or {}) do
  local render = target.renderStatus or {}
  local failure = render.errorSummary or render.error or ""
  if failure ~= "" then
    return { status = "Degraded", message = (target.name or "") .. ": " .. failure }
  end
end

-- Porch retries what is neither ready nor stalled.
local ready = conditions.Ready
return { status = ready.status == "True" and "Healthy" or "Progressing", message = ready.message or "Waiting for Porch" }
