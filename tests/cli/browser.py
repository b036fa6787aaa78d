"""Opens reports' pages in one headless Chromium, and runs a module's tests with TAP as output."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
except ImportError:
    webdriver = None

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", ".")).resolve()
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND"]


class Skip(Exception):
    pass


def shell(command):
    """Runs a command that must succeed, with the variables that shell.h describes."""
    environment = {"CC": "cc", "CXX": "c++", **os.environ, "LC_ALL": "C",
                   "PATH": f"{BUILD}:{os.environ['PATH']}",
                   "SUBJECTS": str(HERE / "subjects"), "SAMPLES": str(HERE / "samples")}
    for name in "LD_PRELOAD", "TENURE_OPTIONS":
        environment.pop(name, None)
    done = subprocess.run(f"ulimit -c 0; {command}", shell=True, env=environment, errors="replace",
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, snapshot, flags="", width=1400, status=0):
        """Returns the JSON report of the same snapshot."""
        shell(f"tenure report {snapshot} {flags} --html=page.html --json=page.json; "
              f"test $? = {status}")
        self.show(width)
        return json.loads(Path("page.json").read_text(encoding="utf-8"))

    def show(self, width):
        """Loads page.html."""
        self.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.driver.get(Path("page.html").resolve().as_uri())

    def run(self, script, *arguments):
        return self.driver.execute_script(
            "const all = selector => [...document.querySelectorAll(selector)]"
            ".filter(node => node.checkVisibility());" + script, *arguments)

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.run("return all(arguments[0]).map(node => node.innerText)", selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def find(self, selector, text=""):
        node = self.run(
            "const node = all(arguments[0]).find(node => node.innerText.startsWith(arguments[1]));"
            "node?.scrollIntoView({block: 'center'}); return node", selector, text)
        assert node, f"no {selector} shows {text!r}, of {self.texts(selector)}"
        return node

    def click(self, selector, text=""):
        self.find(selector, text).click()

    def fill(self, selector, text):
        """As if it were pasted."""
        self.run("const [input] = all(arguments[0]); input.value = arguments[1];"
                 "for (const name of ['input', 'change']) input.dispatchEvent(new Event(name))",
                 selector, text)

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focused(self):
        return self.run("return document.activeElement.id")


def start_browser():
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    # On Ubuntu both may be scripts that only say how to install a snap.
    if not (webdriver and browser and driver) or subprocess.run(
            [browser, "--version"], capture_output=True).returncode:
        return None
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in FLAGS + [f"--user-data-dir={Path.cwd()}/profile"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.ignore_local_proxy_environment_variables()
    service = Service(driver, env={**os.environ, "HOME": os.getcwd(), "TMPDIR": os.getcwd()})
    return webdriver.Chrome(service=service, options=options)


def run_test(number, name, test, driver):
    try:
        test(Page(driver))
        errors = driver.get_log("browser")
        assert not errors, errors
        print(f"ok {number} - {name}", flush=True)
    except Skip as reason:
        print(f"ok {number} - {name} # SKIP {reason}", flush=True)
    except Exception:
        for line in f"{traceback.format_exc()}{driver.get_log('browser')}".splitlines():
            print("#", line)
        print(f"not ok {number} - {name}", flush=True)


def main(names, set_up):
    """An argument chooses the tests whose names hold it."""
    tests = {name[len("test_"):]: test for name, test in names.items()
             if name.startswith("test_") and "".join(sys.argv[1:2]) in name}
    with tempfile.TemporaryDirectory(prefix="tenure-page-", ignore_cleanup_errors=True) as scratch:
        os.chdir(scratch)
        driver = start_browser()
        if not driver:
            print("1..0 # SKIP needs chromium, chromedriver and Python's selenium")
            return
        try:
            shell(set_up)
            print(f"1..{len(tests)}")
            for number, (name, test) in enumerate(tests.items(), 1):
                run_test(number, name, test, driver)
        finally:
            driver.quit()
