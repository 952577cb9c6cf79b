"""Headless Chromium, which notes console errors and every request."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

# Each would set `window.hacked`, or fetch something, if a page took it for markup.
HOSTILE = (
    "</script><script>window.hacked=1</script><img src=x onerror=window.hacked=1><!-- <b>bold</b> "
    "<a href=//127.0.0.1:9/x>link</a> {{ 7*7 }} $x ${x} %{x} '\" &amp;"
)
FLAGS = """
    --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --hide-scrollbars
"""


class Browser:
    def __enter__(self):
        options = webdriver.ChromeOptions()
        binary = next(
            filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
        )
        if not binary or not (driver := shutil.which("chromedriver")):
            (pytest.fail if os.environ.get("ETL_TEST_BROWSER") else pytest.skip)(
                "Chromium or its driver is absent"
            )
        options.binary_location = binary
        for flag in [*FLAGS.split(), *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def open(self, url, width=1280, height=900):
        self.driver.get("about:blank")
        self.errors(), self.requests()
        self.resize(width, height)
        self.driver.get(url)

    def resize(self, width, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def wait(self, expression):
        return WebDriverWait(self.driver, 60, 0.05).until(lambda _: self.run(f"return {expression}"))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)", selector
        )

    def errors(self):
        """Return the console errors since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def requests(self):
        """Return the URLs that pages requested since the last call, their own included."""
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        urls = [
            one["params"]["request"]["url"] for one in events if one["method"] == "Network.requestWillBeSent"
        ]
        return [url for url in urls if not url.startswith(("data:", "blob:", "about:", "chrome"))]

    def is_too_wide(self):
        return self.run("return document.documentElement.scrollWidth > window.innerWidth")


class Firefox(Browser):
    """Firefox reports neither errors nor requests to a driver, and is at least 450 pixels wide."""

    def __enter__(self):
        binary = shutil.which("firefox") or shutil.which("firefox-esr")
        if not binary or not (driver := shutil.which("geckodriver")):
            pytest.skip("Firefox or geckodriver is absent")
        options = webdriver.FirefoxOptions()
        options.binary_location = binary
        options.add_argument("-headless")
        options.set_preference("network.dns.disabled", True)
        options.set_preference("network.proxy.type", 0)
        self.driver = webdriver.Firefox(options, webdriver.FirefoxService(driver))
        return self

    def open(self, url, width=1280, height=900):
        self.driver.get("about:blank")
        self.driver.set_window_size(width, height)
        self.driver.get(url)
