return request({ action = "Pause", reason = given("reason"), application = given("application") })
