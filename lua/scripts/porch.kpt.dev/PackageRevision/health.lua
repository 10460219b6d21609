-- A Porch PackageRevision is ready when it has rendered and each readiness gate has a True condition, whatever its lifecycle.
local metadata, spec, status = obj.metadata or {}, obj.spec or {}, obj.status
local waitingForPorch = { status = "Progressing", message = "Waiting for Porch" }
if not status then
  return waitingForPorch
end

local function find(conditions, conditionType)
  for _, condition in ipairs(conditions or {}) do
    if condition.type == conditionType then
      return condition
    end
  end
  return {}
end

local function verdict(code, condition)
  return { status = code, message = condition.message }
end

local ready, rendered = find(status.conditions, "Ready"), find(status.conditions, "Rendered")

-- The verdict of v1alpha2's controller, unless it has finished with the present spec and content.
local function unfinished()
  -- New content changes this annotation, but not the generation. Only a draft is rendered.
  local request = (metadata.annotations or {})["porch.kpt.dev/render-request"] or ""
  local renderDue = spec.lifecycle == "Draft" and request ~= "" and request ~= status.observedPrrResourceVersion
  if not ready.status or ready.observedGeneration ~= metadata.generation then
    return waitingForPorch
  elseif ready.reason == "Failed" then
    return verdict("Degraded", ready)
  elseif rendered.status == "Unknown" then
    return verdict("Progressing", rendered)
  elseif renderDue then
    return waitingForPorch
  elseif rendered.status == "False" then
    return verdict("Degraded", rendered)
  elseif ready.status ~= "True" then
    -- After a render that succeeds, Ready keeps the last failure for a moment.
    return ready.reason == "RenderFailed" and rendered.status ~= "True" and verdict("Degraded", ready) or waitingForPorch
  end
end

-- v1alpha1 has no controller, and its conditions are the package's own.
local packageConditions = status.conditions
if obj.apiVersion ~= "porch.kpt.dev/v1alpha1" then
  packageConditions = status.packageConditions
  local early = unfinished()
  if early then
    return early
  end
elseif rendered.status == "False" then
  return verdict("Degraded", rendered)
end

local unmet = {}
for _, gate in ipairs(spec.readinessGates or {}) do
  local condition = find(packageConditions, gate.conditionType)
  if condition.status ~= "True" then
    local message = not condition.status and "no condition yet" or condition.message
    table.insert(unmet, gate.conditionType .. (message and " (" .. message .. ")" or ""))
  end
end
if #unmet > 0 then
  return { status = "Progressing", message = "Waiting for " .. table.concat(unmet, ", ") }
end
return { status = "Healthy", message = "Every readiness gate is met" }
