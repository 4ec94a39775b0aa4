import json
import re
import shutil
import subprocess
from html import unescape

import pytest

from tf1migrate.report import html

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
PROBE = """<script>
const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => !e.closest("[hidden]"));
const newLines = (level, rule) => {
  const form = document.getElementById("filters");
  [form.level.value, form.rule.value] = [level, rule];
  form.dispatchEvent(new Event("change"));
  return [visible(".file").length, visible(".code.new").map((cell) => cell.textContent)];
};
const findings = () => [...document.querySelectorAll(".finding")].filter((e) => e.checkVisibility()).length;
document.body.textContent = "<<" + JSON.stringify({
  unfolded: [findings(), (document.querySelector(".mark").click(), findings())],
  title: document.title,
  foreign: document.querySelectorAll("img, [src], link").length,
  marked: visible(".new .x").map((piece) => piece.textContent),
  bar: visible(".bar")[0].innerText.split("\\n"),
  all: newLines("", ""),
  repaired: newLines("repaired", ""),
  pad: newLines("", "pad"),
  none: newLines("blocked", "pad"),
}) + ">>";
</script>"""


def test_the_page_holds_every_finding_as_text(result, tmp_path):
    page = html.page(result, tmp_path, "<i>\udcff").decode()
    assert not re.search("<img|<i>|<b>a|https?:", page)
    assert re.findall('data-level="(.*?)"', page) == ["migrated", "repaired", "blocked", "review", "compat"]
    assert "<caption>cell 3</caption>" in page
    assert "Run again and accept the change" in page


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_in_a_browser(result, tmp_path):
    path = tmp_path / "report.html"
    path.write_bytes(html.page(result, tmp_path, "demo").replace(b"</body>", PROBE.encode()))
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [BROWSER, "--headless", "--no-sandbox", *offline, f"--user-data-dir={tmp_path}/profile"]
    shown = subprocess.run(
        [*command, "--dump-dom", path.as_uri()], capture_output=True, text=True, timeout=180
    )
    first_line = result.files[0].after.decode().split("\n")[0]
    assert json.loads(re.search("<<(.*)>>", unescape(shown.stdout))[1]) == {
        "title": "tf1migrate: demo",
        "unfolded": [4, 5],
        "foreign": 0,
        "marked": ["new", "padded_batch", "c"],
        "bar": ["1"] * 5,
        "all": [2, [first_line, "y = padded_batch()", "c"]],
        "repaired": [1, ["y = padded_batch()"]],
        "pad": [2, ["y = padded_batch()", "c"]],
        "none": [0, []],
    }
