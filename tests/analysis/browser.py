"""A real browser on a report's page, with Deque's axe to judge it."""

import contextlib
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

_AXE = "axe-core@4.14.1"

# Text that leaves the page, or any box around it that hides or scrolls its overflow, or its cell.
CLIPPED = """() => {
  const found = [], range = document.createRange(), width = document.documentElement.clientWidth;
  const root = document.querySelector(":popover-open") || document.body;
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement;
    if (!node.data.trim() || parent.closest("sup") || !parent.checkVisibility()) continue;
    range.selectNodeContents(node);
    const text = range.getBoundingClientRect();
    let [left, right] = [0, width];
    for (let box = parent; box !== document.documentElement; box = box.parentElement) {
      if (box.matches("td, figure") || getComputedStyle(box).overflowX !== "visible") {
        const edges = box.getBoundingClientRect();
        [left, right] = [Math.max(left, edges.left), Math.min(right, edges.right)];
      }
    }
    const isSplit = /^[0-9.,]+$/.test(node.data) && range.getClientRects().length > 1;
    if (isSplit || text.left < left - 1 || text.right > right + 1) found.push(node.data);
  }
  return found;
}"""
SIDEWAYS = "() => document.documentElement.scrollWidth - document.documentElement.clientWidth"
OPEN_ALL = "() => document.querySelectorAll('details').forEach(each => each.open = true)"
_VIOLATIONS = """async (only) => {
  const seen = await axe.run(only || document, {resultTypes: ["violations"]});
  return seen.violations.filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html}: ${each.nodes[0].failureSummary}`);
}"""


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=program, args=offline)


def violations(page, only=None):
    page.evaluate(_axe_source())
    return page.evaluate(_VIOLATIONS, only)


def _axe_source():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "meshbench-tests"
    archive = cache / f"{_AXE.replace('@', '-')}.tgz"
    if not archive.exists():
        if not shutil.which("npm"):
            pytest.skip("needs npm, to fetch axe")
        cache.mkdir(parents=True, exist_ok=True)
        command = ["npm", "pack", "--silent", _AXE]
        subprocess.run(command, cwd=cache, check=True, capture_output=True, timeout=300)
    with tarfile.open(archive) as files:
        return files.extractfile("package/axe.min.js").read().decode()
