-- An action creates a request and never returns the set, whose spec would not come back from Lua as it was.
local status = obj.status or {}

-- The Status tab asks so before a dialog. Argo CD runs this only for those who may, and records no failed action.
if actionParams.probe then
  error("you may run this action", 0)
end

local function given(parameter)
  if actionParams[parameter] ~= "" then
    return actionParams[parameter]
  end
end

local function request(spec)
  spec.by = "Argo CD"
  local metadata = {
    namespace = obj.metadata.namespace,
    generateName = obj.metadata.name .. "-",
    labels = { ["appsetstatus.io/set-uid"] = obj.metadata.uid },
    ownerReferences = { { apiVersion = obj.apiVersion, kind = obj.kind, name = obj.metadata.name, uid = obj.metadata.uid, controller = true } },
  }
  return { { operation = "create", resource = { apiVersion = "appsetstatus.io/v1alpha1", kind = "ApplicationSetRequest", metadata = metadata, spec = spec } } }
end

local function givenRelease()
  local number = tonumber(given("release") or "")
  if not number or number < 1 or number % 1 ~= 0 then
    error("give the number of the release, as the Status tab shows it", 0)
  end
  return number
end
