"""Headless Chromium, driven through ChromeDriver."""

import base64
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
import requests

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server "
    "--hide-scrollbars --window-size=900,1000"
).split()
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Browser:
    def __init__(self, driver_url, chromium):
        self._http, self._url = requests.Session(), driver_url
        self._http.trust_env = False
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        options = {"binary": chromium, "args": [*_FLAGS, _ONLY_LOOPBACK, *as_root]}
        wanted = {"alwaysMatch": {"goog:chromeOptions": options}}
        self._url += "/session/" + self._call("/session", capabilities=wanted)["sessionId"]

    def open(self, url):
        self._call("/url", url=url)

    def value(self, expression):
        return self._call("/execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def follow(self, selector):
        """Click, and wait for the page that it leads to."""
        self.value("window.isOld = true")
        self._call(f"/element/{self._element(selector)}/click")
        deadline = time.monotonic() + 30
        while self.value("window.isOld || document.readyState != 'complete'"):
            assert time.monotonic() < deadline, f"{selector} led nowhere"
            time.sleep(0.05)

    def type(self, selector, text):
        self._call(f"/element/{self._element(selector)}/clear")
        self._call(f"/element/{self._element(selector)}/value", text=text)

    @contextmanager
    def window(self, width):
        """Lay pages out for a screen of this width. Below 600 pixels it is a phone's."""
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600}
        self._call("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=screen)
        try:
            yield
        finally:
            self._call("/goog/cdp/execute", cmd="Emulation.clearDeviceMetricsOverride", params={})

    def screenshot(self, height, width=900):
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        params = {"clip": clip, "captureBeyondViewport": True}
        shot = self._call("/goog/cdp/execute", cmd="Page.captureScreenshot", params=params)
        return base64.b64decode(shot["data"])

    def pdf(self):
        """Print the page on A4."""
        a4 = {"paperWidth": 8.27, "paperHeight": 11.69, "printBackground": True}
        printed = self._call("/goog/cdp/execute", cmd="Page.printToPDF", params=a4)
        return base64.b64decode(printed["data"])

    def close(self):
        self._http.delete(self._url, timeout=60)

    def _element(self, selector):
        [key] = self._call("/element", using="css selector", value=selector).values()
        return key

    def _call(self, path, /, **body):
        reply = self._http.post(self._url + path, json=body, timeout=120)
        assert reply.ok, reply.json()["value"]["message"]
        return reply.json()["value"]


@contextmanager
def running_browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("chromium or chromedriver is absent: see .ci/services/chromium")
    with subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in process.stdout)
            browser = Browser(f"http://127.0.0.1:{next(filter(None, started))[1]}", chromium)
            try:
                yield browser
            finally:
                browser.close()
        finally:
            process.terminate()
