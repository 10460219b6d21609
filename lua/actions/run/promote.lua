return request({ action = "Promote", release = givenRelease(), reason = given("reason") })
