-- An ApplicationSet is Healthy once appsetstatus has seen this version of it and found it ready.
local metadata, status = obj.metadata or {}, obj.status or {}

local function byType(conditions)
  local found = {}
  for _, condition in ipairs(conditions or {}) do
    found[condition.type] = condition
  end
  return found
end

local function retained(entry)
  return (byType(entry.conditions).ResourcesApplied or {}).reason == "RetainedByPolicy"
end

-- Entries that wait are listed by name, so the one that blocks the others is found by the reason that it gave the set.
local function worstEntry()
  local entries, ready = status.applications or {}, byType(status.conditions).Ready or {}
  if ready.status == "Unknown" then
    for _, entry in ipairs(entries) do
      if (byType(entry.conditions).Ready or {}).reason == ready.reason and not retained(entry) then
        return entry
      end
    end
  end
  return entries[1]
end

-- The entries add what the set's message lacks: where the worst one comes from, or what it waits for.
local function detail()
  local entry = worstEntry()
  if not entry or retained(entry) then
    return ""
  end
  for _, condition in ipairs(entry.conditions or {}) do
    if condition.status == "False" then
      return (entry.origin and entry.origin ~= entry.name) and " [" .. entry.name .. " is from " .. entry.origin .. "]" or ""
    elseif condition.status == "Unknown" and (condition.message or "") ~= "" then
      return " [" .. entry.name .. ": " .. condition.message .. "]"
    end
  end
  return ""
end

-- Argo CD runs the script for a set that is being deleted only from 3.6 on.
if metadata.deletionTimestamp then
  local ready = byType(status.conditions).Ready or {}
  local message = ready.reason == "Deleting" and ready.message or "Waiting for the set's Applications to be deleted or released"
  return { status = "Progressing", message = message, deletionMessage = message }
end

-- An annotation does not move the generation, so the revision stamp is observed too.
local version = "generation " .. (metadata.generation or 1)
local stamp = (metadata.annotations or {})["appsetstatus.io/revision"] or ""
if stamp ~= "" then
  version = version .. ", revision " .. stamp
end

local conditions = byType(status.conditions)
local observed, stalled, ready = conditions.Observed or {}, conditions.Stalled or {}, conditions.Ready or {}
if observed.status ~= "True" or observed.message ~= version then
  return { status = "Progressing", message = "Waiting for appsetstatus to observe " .. version }
elseif stalled.status == "True" then
  return { status = "Degraded", message = (stalled.message or "Stalled") .. detail() }
elseif ready.status == "True" then
  return { status = "Healthy", message = ready.message }
end
return { status = "Progressing", message = (ready.message or "Waiting for the Applications") .. detail() }
