-- The digest names one list of Applications, so the controller deletes none that the user was not shown.
local digest = given("digest") or error("give the digest that the Status tab shows with the held deletions", 0)
if (status.observedGeneration or 0) > 0 and digest ~= (status.heldDeletions or {}).digest then
  error("nothing was confirmed: this is not the digest of the deletions that are held now", 0)
end
return request({ action = "Confirm", deletions = digest })
