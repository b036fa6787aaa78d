#!/bin/sh
"$TEST_BUILD/tests/programs/exceptions"
