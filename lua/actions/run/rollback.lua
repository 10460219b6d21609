return request({ action = "RollBack", release = givenRelease(), reason = given("reason") })
