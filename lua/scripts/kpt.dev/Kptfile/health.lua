-- A kpt package is ready when each readiness gate has a True condition. A False one is work still to do, not a failure.
local conditions = {}
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type] = condition
end

-- kpt itself records a pipeline that failed.
if (conditions.Rendered or {}).status == "False" then
  return { status = "Degraded", message = conditions.Rendered.message }
end

local unmet = {}
for _, gate in ipairs((obj.info or {}).readinessGates or {}) do
  local condition = conditions[gate.conditionType] or { message = "no condition yet" }
  if condition.status ~= "True" then
    table.insert(unmet, gate.conditionType .. (condition.message and " (" .. condition.message .. ")" or ""))
  end
end

if #unmet > 0 then
  return { status = "Progressing", message = "Waiting for " .. table.concat(unmet, ", ") }
end
return { status = "Healthy", message = "Every readiness gate is met" }
