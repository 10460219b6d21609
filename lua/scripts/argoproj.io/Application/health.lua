-- An Application is Healthy once its status describes its present spec, and is Synced and Healthy.
-- appsetstatus applies the same rule to the Applications of a set.
local metadata, spec, status = obj.metadata or {}, obj.spec or {}, obj.status or {}
local sync, health = status.sync or {}, status.health or {}

local function verdict(code, reason, message)
  return { status = code, message = (message or "") == "" and reason or reason .. ": " .. message }
end

local function progressing(message)
  return verdict("Progressing", "Progressing", message)
end

-- When Argo CD copies a spec into status it drops empty values, except for these fields and inside maps of the user's.
local keptEmpty = { plugin = true, valuesObject = true, target = true, string = true, array = true, map = true, hydrateTo = true }
local userMaps = { valuesObject = true, commonLabels = true, commonAnnotations = true, options = true, map = true }
-- It removes these from spec.source when they are empty, but from no other source.
local tools = { helm = true, kustomize = true, directory = true }
-- These only modify other fields of kustomize, so alone they leave it empty.
local modifiers = {
  commonAnnotationsEnvsubst = true, forceCommonAnnotations = true, forceCommonLabels = true,
  labelIncludeTemplates = true, labelWithoutSelector = true,
}

-- The value without the empty ones that mean the same as none. An empty item of a list keeps its place.
local function recorded(value, field, dropsTools)
  local empty = value == "" or value == false or value == 0
  if type(value) == "table" and userMaps[field] then
    empty = next(value) == nil
  elseif type(value) == "table" then
    local kept = {}
    empty = true
    for key, child in pairs(value) do
      kept[key] = recorded(child, key, dropsTools)
      if kept[key] == nil and type(key) == "number" then
        kept[key] = false
      end
      if kept[key] ~= nil and not modifiers[key] then
        empty = false
      end
    end
    value = kept
  end
  local meaningful = keptEmpty[field] or (tools[field] and not dropsTools)
  if meaningful or not empty then
    return value
  end
  return nil
end

local function equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for key, value in pairs(a) do
    if not equal(value, b[key]) then
      return false
    end
  end
  for key in pairs(b) do
    if a[key] == nil then
      return false
    end
  end
  return true
end

local function equivalent(a, b, dropsTools)
  return equal(recorded(a, "", dropsTools), recorded(b, "", dropsTools))
end

local function isZero(value)
  return equivalent(value, nil, true)
end

local hydrator = not isZero(spec.sourceHydrator) and spec.sourceHydrator

-- Whether a comparison or a sync result names the sources that take effect.
local function hasSources(record)
  local source = spec.source
  if hydrator then
    local dry, wet = hydrator.drySource or {}, hydrator.syncSource or {}
    source = { repoURL = isZero(wet.repoURL) and dry.repoURL or wet.repoURL, path = wet.path, targetRevision = wet.targetBranch }
  elseif not isZero(spec.sources) then
    return equivalent(spec.sources, record.sources)
  end
  return isZero(record.sources) and equivalent(source, record.source, true)
end

local function revisions(record)
  if not isZero(record.revisions) then
    return record.revisions
  end
  return isZero(record.revision) and {} or { record.revision }
end

-- Whether an operation is known to have synced other sources or revisions than the present ones.
local function superseded(operation)
  local result = operation.syncResult or {}
  if not hasSources(result) and not (isZero(result.source) and isZero(result.sources)) then
    return true
  end
  local synced = revisions(result)
  if isZero(synced) then
    synced = revisions((operation.operation or {}).sync or {})
  end
  return not isZero(synced) and not equivalent(synced, revisions(sync))
end

-- Times are in UTC, so they sort as text.
local function comparedSince(time)
  return time == nil or (status.reconciledAt or "") >= time
end

-- An error condition may pass by itself, and Degraded would fail the parent's sync for good. So it only holds the wave.
local function errorCondition(types)
  for _, condition in ipairs(status.conditions or {}) do
    if types[condition.type] then
      return verdict("Progressing", condition.type, condition.message)
    end
  end
end

local awaitingComparison = progressing("not yet compared with the current spec")

local function hydration()
  local state = status.sourceHydrator or {}
  local operation = state.currentOperation or state.lastSuccessfulOperation
  if not operation or operation.phase == "Hydrating" or not equivalent(hydrator, operation.sourceHydrator) then
    return progressing("not yet hydrated")
  elseif operation.phase == "Failed" then
    return verdict("Degraded", "SyncFailed", "hydration failed: " .. (operation.message or ""))
  elseif not comparedSince(operation.finishedAt) then
    return awaitingComparison
  end
end

local operation = status.operationState
local lastSync = operation and not ((operation.operation or {}).sync or {}).dryRun and operation

-- What a running sync says while nothing is wrong.
local progress = {
  "waiting for healthy state of ", "waiting for completion of ", "waiting for deletion of ",
  "one or more tasks are running", "Retrying operation",
}

local function isProgress(message)
  for _, prefix in ipairs(progress) do
    -- There is no string library, but whatever starts with the prefix sorts between these two.
    if prefix <= message and message < prefix .. "\255" then
      return true
    end
  end
  return message == ""
end

-- During a retry the operation no longer has its error, but one of the comparison is still among the conditions.
local function runningSync()
  if not isProgress(operation.message or "") then
    return progressing("syncing: " .. operation.message)
  end
  local comparison = errorCondition({ ComparisonError = true })
  return progressing(comparison and "syncing: " .. comparison.message or "syncing")
end

local function staleness()
  local compared = sync.comparedTo
  local finished = { Succeeded = true, Failed = true, Error = true }
  if not compared or not hasSources(compared) or not equivalent(spec.destination, compared.destination)
      or not equivalent(spec.ignoreDifferences, compared.ignoreDifferences) then
    return awaitingComparison
  elseif operation and not finished[operation.phase] then
    return runningSync()
  elseif obj.operation or (lastSync and not comparedSince(lastSync.finishedAt)) then
    return progressing("syncing")
  end
end

local function nameOf(resource)
  local namespace = isZero(resource.namespace) and "" or resource.namespace .. "/"
  return (resource.kind or "") .. " " .. namespace .. (resource.name or "")
end

-- Names the first hook or resource that failed, which the operation's own message does not.
local function syncFailure()
  for _, result in ipairs((lastSync.syncResult or {}).resources or {}) do
    if result.status == "SyncFailed" or result.hookPhase == "Failed" or result.hookPhase == "Error" then
      local hook = isZero(result.hookType) and "" or result.hookType .. " hook "
      return hook .. nameOf(result) .. ": " .. (isZero(result.message) and (lastSync.message or "") or result.message)
    end
  end
  return lastSync.message
end

-- A failed sync counts until a later one succeeds, except while the Application waits for that one anyway.
local function failedSync(mustBeSynced)
  local awaitsSync = lastSync and mustBeSynced and sync.status ~= "Synced" and superseded(lastSync)
  if lastSync and lastSync.phase ~= "Succeeded" and not awaitsSync then
    return verdict("Degraded", "SyncFailed", syncFailure())
  end
end

local function degradedMessage()
  for _, resource in ipairs(status.resources or {}) do
    if (resource.health or {}).status == "Degraded" then
      return isZero(resource.health.message) and nameOf(resource) or nameOf(resource) .. ": " .. resource.health.message
    end
  end
  return health.message
end

-- The verdict if only resources that have left the source are OutOfSync, and no automated sync removes them.
local function needsPruning()
  local leftover
  for _, resource in ipairs(status.resources or {}) do
    if resource.status == "OutOfSync" then
      if not resource.requiresPruning then
        return nil
      end
      leftover = leftover or nameOf(resource)
    end
  end
  local prunes = ((spec.syncPolicy or {}).automated or {}).prune
  return leftover and not prunes and verdict("Progressing", "NeedsPruning", leftover)
end

local function healthAndSync(mustBeSynced)
  local outOfSync = mustBeSynced and sync.status == "OutOfSync"
  if health.status == "Degraded" then
    if outOfSync and lastSync and superseded(lastSync) then
      return verdict("Progressing", "OutOfSync", "the version that it replaces is Degraded")
    end
    return verdict("Degraded", "Degraded", degradedMessage())
  elseif health.status == "Suspended" then
    return verdict("Suspended", "Suspended")
  elseif health.status == "Missing" then
    -- A parent leaves a Missing child out of its own health.
    return verdict("Progressing", "Missing")
  elseif health.status == "Healthy" and outOfSync then
    return needsPruning() or verdict("Progressing", "OutOfSync")
  elseif health.status ~= "Healthy" or (mustBeSynced and sync.status ~= "Synced") then
    return progressing()
  end
  return { status = "Healthy" }
end

local when = (metadata.annotations or {})["appsetstatus.io/ready-when"] or ""
if when == "applied" or when == "ignore" then
  return { status = "Healthy" }
elseif when ~= "" and when ~= "synced" and when ~= "healthy" then
  return verdict("Degraded", "InvalidSettings",
    'annotation appsetstatus.io/ready-when: "' .. when .. '" is not synced, healthy, applied or ignore')
elseif metadata.deletionTimestamp then
  return progressing("being deleted")
end

-- After the first two errors Argo CD writes no comparison, so they count even if they may be stale.
return errorCondition({ InvalidSpecError = true, UnknownError = true })
  or (hydrator and hydration())
  or staleness()
  or failedSync(when ~= "healthy")
  or errorCondition({ ComparisonError = true, SyncError = true, DeletionError = true })
  or healthAndSync(when ~= "healthy")
