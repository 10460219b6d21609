-- An add-on built with kubebuilder-declarative-pattern. After a failure its operator leaves the Ready condition as it was,
-- so that condition can only count against the add-on.
local status = obj.status or {}
local errors = status.errors or {}

local function isStale(observedGeneration)
  -- The CRD fills in 0 for an operator that reports none.
  return (observedGeneration or 0) ~= 0 and observedGeneration < ((obj.metadata or {}).generation or 0)
end

local function startsWith(text, prefix)
  return text >= prefix and text < prefix .. "\255"
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, stalled = conditions.Ready or {}, conditions.Stalled or {}

if (status.healthy == nil and not ready.status) or isStale(status.observedGeneration) or isStale(ready.observedGeneration) then
  return { status = "Progressing", message = "Waiting for the add-on's operator" }
elseif stalled.status == "True" then
  return { status = "Degraded", message = stalled.message }
end

-- The errors also list the Deployments and Services that are still starting. Others may come with healthy: true.
for _, text in ipairs(errors) do
  if not (startsWith(text, "deployment does not meet condition") or startsWith(text, "error reading ")) then
    return { status = "Degraded", message = table.concat(errors, "; ") }
  end
end

local code = (status.phase == "Failed" or status.phase == "VersionMismatch") and "Degraded" or "Progressing"
-- The operator retries these, and puts the error only into an Event.
local retried = {
  Applying = "The operator cannot apply the manifest. See the add-on's Events",
  InternalError = "The operator cannot build the manifest. See the add-on's Events",
}
if #errors > 0 then
  return { status = code, message = table.concat(errors, "; ") }
elseif retried[status.phase or ""] then
  return { status = code, message = retried[status.phase] }
elseif ready.status and ready.status ~= "True" then
  return { status = code, message = ready.message }
elseif status.healthy == false or code == "Degraded" then
  return { status = code, message = status.phase or "The add-on is not healthy. See its Events" }
end
return { status = "Healthy", message = ready.message }
