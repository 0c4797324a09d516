"""Opens a page in headless Chromium."""

import os
import shutil
import subprocess
from contextlib import closing, contextmanager

PROGRAM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_QUIET = [
    "no-first-run",
    *(f"disable-{part}" for part in ("gpu", "quic", "background-networking", "component-update", "sync")),
]


def chromium(page, scheme, *flags):
    """Returns what it prints. Its profile goes beside the page."""
    flags = ["headless", *_QUIET, *flags, f"user-data-dir={page.parent / 'profile'}"]
    flags.append(f"blink-settings=preferredColorScheme={['dark', 'light'].index(scheme)}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [PROGRAM, *(f"--{flag}" for flag in flags), page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout


@contextmanager
def opened_browser():
    """For Playwright to drive. It is the machine's own Chromium, so nothing is downloaded."""
    from playwright.sync_api import sync_playwright

    flags = [f"--{flag}" for flag in _QUIET]
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=PROGRAM, args=flags)) as browser,
    ):
        yield browser
