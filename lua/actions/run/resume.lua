local application, paused = given("application"), false
for _, pause in ipairs(status.pauses or {}) do
  paused = paused or pause.application == application
end
-- Argo CD gives this script no string library, so it knows only the usual spellings.
local annotated = not application
for _, no in ipairs({ "", "0", "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF" }) do
  annotated = annotated and ((obj.metadata.annotations or {})["appsetstatus.io/paused"] or "") ~= no
end

if annotated and not paused then
  error("the annotation appsetstatus.io/paused pauses the set: remove it, in Git if it is there", 0)
elseif status.rolledBackTo and not paused and not application then
  return request({ action = "EndRollback" })
end
return request({ action = "Resume", application = application })
