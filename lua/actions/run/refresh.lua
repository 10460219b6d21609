return request({ action = "Refresh" })
