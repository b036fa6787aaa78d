"""Prints the name and outcome of each test in a JUnit report."""

import sys
from xml.etree import ElementTree

for case in ElementTree.parse(sys.argv[1]).iter("testcase"):
    outcomes = [child.tag for child in case if child.tag in ("error", "failure", "skipped")]
    print(case.get("name"), outcomes[0] if outcomes else "passed")
