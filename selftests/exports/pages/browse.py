# SPDX-License-Identifier: GPL-2.0
"""Drives Chromium over the pages of what in-guest has left in the folder that is the argument."""

import base64
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import zlib

import readers
from readers import equal, must_fail, run
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

# Each row as it is drawn: its group, its label, and the left and right edge of each mark.
ROWS = """let group;
return [...document.querySelectorAll('#rows .row')].map(row => {
    const label = row.firstChild.textContent;
    group = row.classList.contains('head') ? label : group;
    return [group, label, [...row.querySelectorAll(arguments[0])].map(
        mark => [mark.getBoundingClientRect().left, mark.getBoundingClientRect().right])];
});"""
AXIS = """return [...document.querySelectorAll('#axis span')].map(
    label => [Number(label.textContent) * 1e9, label.getBoundingClientRect().left]);"""
# A mark is at least this wide, and one that starts this near to another is drawn as part of it.
GRAIN = 3.1


def ktextctl(*words):
    return subprocess.run(["ktextctl", *words], capture_output=True, encoding="utf-8")


def ask(source, kind, *words):
    result = ktextctl(*words, "-j", "-i", source)
    assert result.returncode in (0, 1, 3), result.stderr
    return [item for item in map(json.loads, result.stdout.splitlines()) if item["type"] == kind]


def report(source, *options, status):
    page = f"{source}.html"
    result = ktextctl("report", "-i", source, "-o", page, *options)
    equal((result.returncode, result.stderr * (result.returncode != status)), (status, ""))
    return page


def data_of(page):
    packed = re.search('id="data"[^>]*>([^<]*)', pathlib.Path(page).read_text())[1]
    return zlib.decompress(base64.b64decode(packed + "==")).decode()


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage",
                     "disable-background-networking", "host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def open(self, page, width=1280, scheme="light", script=True):
        self.complaints()
        for command, arguments in {
                "setDeviceMetricsOverride": {"width": width, "height": 900,
                                             "deviceScaleFactor": 1, "mobile": False},
                "setEmulatedMedia": {"features": [{"name": "prefers-color-scheme",
                                                   "value": scheme}]},
                "setScriptExecutionDisabled": {"value": not script}}.items():
            self.driver.execute_cdp_cmd(f"Emulation.{command}", arguments)
        self.driver.get(pathlib.Path(page).resolve().as_uri())
        if script:
            WebDriverWait(self.driver, 60, 0.05).until(lambda _: self.all("#rows > *"))

    def complaints(self):
        """What the console has said, and what was asked for beyond the page, since last time."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["type"] != "Document"]
        return ([entry["message"] for entry in self.driver.get_log("browser")]
                + [url for url in urls if not url.startswith("data:")])

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def track(self, label):
        return self.one(f'.track[aria-label*="{label}"]')

    def rows(self, marks=".mark:not(.dangling)"):
        return self.driver.execute_script(ROWS, marks)

    def ruler(self):
        """Turns a time into a place, as a reader would: from the labels of the axis."""
        (t0, x0), *_, (t1, x1) = self.driver.execute_script(AXIS)
        box = self.one("#axis").rect
        return lambda ns: min(max(x0 + (ns - t0) * (x1 - x0) / (t1 - t0), box["x"]),
                              box["x"] + box["width"])

    def seconds_shown(self):
        (t0, x0), *_, (t1, x1) = self.driver.execute_script(AXIS)
        return (t1 - t0) / (x1 - x0) * self.one("#axis").rect["width"] / 1e9

    def shoot(self, name):
        if "KTEXT_SHOTS" in os.environ:
            self.driver.save_screenshot(f"{os.environ['KTEXT_SHOTS']}/{name}.png")

    def unfold(self):
        while folded := self.all('[aria-expanded="false"]'):
            folded[0].send_keys(Keys.ENTER)


def lives(source):
    """Maps (kind, name) to spans of time, from hooks, regions and query."""
    found = {}

    def add(kind, name, since, until):
        found.setdefault((kind, name), []).append((since or 0, until or float("inf")))

    for hook in ask(source, "attachment", "hooks", "--all"):
        if hook["kind"] != "bpf":
            module = f" [{hook['module']}]" if hook["module"] else ""
            add(hook["kind"], f"{hook['target']} -> {hook['handler']}{module}",
                hook["since_ns"], hook["until_ns"])
    for region in ask(source, "region", "regions"):
        if region["kind"] == "module" and not region["init"]:
            add("module", region["name"], region["born_ns"], region["died_ns"])
    since = {}
    for op in ask(source, "op", "query", "--cause", "static_key"):
        if op["subject_kind"] != "tracepoint" and op["action"] == "enable":
            since[op["subject"]] = op["time_ns"]
        elif op["subject_kind"] != "tracepoint" and op["action"] == "disable":
            add("key", op["subject"], since.pop(op["subject"], None), op["time_ns"])
    for name, ns in since.items():
        add("key", name, ns, None)
    return found


def check_marks(what, marks, spans, place):
    """Each span is covered by a mark, and each mark has the ends of spans."""
    wanted = [(place(since), place(until)) for since, until in spans]
    for left, right in wanted:
        assert any(a - GRAIN <= left and right <= b + 1 for a, b in marks), (what, wanted, marks)
    for a, b in marks:
        assert any(abs(a - left) < (GRAIN if b - a < GRAIN else 1) for left, _ in wanted), what
        assert b - a < GRAIN or any(abs(b - right) < 1 for _, right in wanted), what


def check_bars(browser, page, expected):
    browser.open(page)
    browser.unfold()
    place, drawn = browser.ruler(), {}
    for group, label, marks in browser.rows():
        kind, name = label.split(" ", 1) if group == "There throughout" else (group, label)
        if label != group and kind not in ("Operations", "CPUs interrupted", "bpf"):
            drawn.setdefault((kind, name), []).extend(marks)
    assert expected
    equal(sorted(drawn), sorted(expected))
    for key, spans in expected.items():
        check_marks(key, drawn[key], spans, place)
    equal(browser.complaints(), [])


def bars(browser, source, status):
    check_bars(browser, report(source, status=status), lives(source))


def ticks(browser):
    browser.open("mixed.ktext.html")
    place, ops = browser.ruler(), ask("mixed.ktext", "op", "query")
    rows = {label: marks for group, label, marks in browser.rows() if group == "CPUs interrupted"}
    for cpu, label in enumerate(("CPU 0", "CPU 1 (isolated)")):
        spans = [(op["time_ns"], op["time_ns"] + op["duration_ns"]) for op in ops
                 if cpu in op["cpus"] + (op["flushed_cpus"] or [])]
        assert spans or not cpu
        check_marks(label, rows[label], spans, place)


def first_screen(browser):
    result = ktextctl("report", "-i", "dump", "-o", "dump.html")
    equal(result.stdout, ktextctl("check", "-i", "dump").stdout)
    browser.open("dump.html")
    browser.shoot("crash")
    equal(browser.one("h1").text, "2 problems")
    assert ask("dump", "recording", "status")[0]["release"] in browser.one(".machine").text
    equal([label.text for label in browser.all(".findings b")], ["CRASH", "DANGLING"])
    place = browser.ruler()
    crash, dangling = (next(each for each in ask("dump", "finding", "check")
                            if each["kind"] == kind) for kind in ("crash", "dangling"))
    assert abs(browser.one("#overlay .crash").rect["x"] - place(crash["time_ns"])) < GRAIN
    (red,) = [marks[0] for _, _, marks in browser.rows(".dangling") if marks]
    assert abs(red[0] - place(dangling["time_ns"])) < 1
    browser.all(".findings a")[1].click()
    assert abs(browser.one("#overlay .moment").rect["x"] - red[0]) < 1
    assert "ktext_leaver unloaded" in browser.one("#detail").text


def crash_from_log(browser):
    browser.open(report("mixed.ktext", "--log", "console", status=1))
    equal(len(browser.all("#overlay .crash")), 1)
    equal(ktextctl("check", "-i", "dump", "--log", "console").stdout.count("CRASH"), 1)
    run("gzip", "--keep", "--force", "console")
    equal(ktextctl("check", "-i", "empty.ktext", "--log", "console.gz").returncode, 2)


def choosing(browser):
    browser.open(report("mixed.ktext", status=1))
    browser.track("sched_schedstats").find_element(By.CLASS_NAME, "mark").click()
    browser.shoot("chosen")
    detail, subject = browser.one("#detail").text, ("--subject", "sched_schedstats")
    op = ask("mixed.ktext", "op", "query", "--stack", *subject)[0]
    change = ask("mixed.ktext", "change", "query", "--changes", *subject)[0]
    for words in (f"{op['comm']}[{op['pid']}]",
                  f"op {op['id']} at {op['time_ns'] // 1000 / 1e6:.6f}",
                  f"{op['sites']} sites, {op['cross_calls']} cross-call", op["stack"][2]["symbol"],
                  f"{change['symbol']}\n- {change['old_insn']}\n+ {change['new_insn']}"):
        assert words in detail, (words, detail)


def zooming(browser):
    browser.open("mixed.ktext.html")
    whole = browser.seconds_shown()
    browser.one("#in").click()
    assert abs(browser.seconds_shown() * 2 / whole - 1) < 0.01
    ns = browser.driver.execute_script(AXIS)[1][0]
    before = browser.ruler()(ns)
    track = browser.track("ktext_small")
    ActionChains(browser.driver).drag_and_drop_by_offset(track, -80, 0).perform()
    assert abs(before - browser.ruler()(ns) - 80) < 1
    (marks,) = [marks for _, label, marks in browser.rows() if label == "ktext_small"]
    check_marks("zoomed", marks, lives("mixed.ktext")["module", "ktext_small"], browser.ruler())
    browser.one("#all").click()
    ActionChains(browser.driver).double_click(browser.track("ktext_small")).perform()
    assert abs(browser.seconds_shown() * 4 / whole - 1) < 0.01


def filtering(browser):
    browser.open("mixed.ktext.html")
    browser.one("#filter").send_keys("LEAVER")
    equal([label for group, label, _ in browser.rows() if group in ("module", "kprobe", "key")],
          ["module", "ktext_leaver", "kprobe", "vfs_mknod -> leaver_handler [ktext_leaver]"])
    browser.one("#filter").send_keys("zz")
    equal(browser.one("#rows").text, "No change matches the filter.")


def keyboard(browser):
    browser.open("mixed.ktext.html")
    whole = browser.seconds_shown()
    browser.track("ktext_small").send_keys(Keys.DOWN)
    ActionChains(browser.driver).send_keys(Keys.RIGHT, "+", "+").perform()
    equal(browser.one("#detail h2").text, "ktext_leaver")
    assert abs(browser.seconds_shown() * 4 / whole - 1) < 0.01
    assert browser.all(".chosen")
    equal(browser.complaints(), [])


def looks(browser):
    def brightness(name):
        return int(re.search(r"\d+", browser.one("body").value_of_css_property(name))[0])

    for scheme in ("light", "dark"):
        browser.open("dump.html", 360, scheme)
        browser.shoot(f"phone-{scheme}")
        equal(brightness("color") > brightness("background-color"), scheme == "dark")
        assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 360


def without_script(browser):
    browser.open("mixed.ktext.html", script=False)
    assert "leaver_handler [ktext_leaver]" in browser.one(".findings").text
    equal([[cell.text for cell in row.find_elements(By.TAG_NAME, "td")[:4]]
           for row in browser.all("#ranking tr")[1:6]],
          [[row["subject"] or "(unnamed)", row["cause"] or "(several)", f"{row['ops']}",
            f"{row['sites']}"] for row in ask("mixed.ktext", "stat", "stat")[:5]])
    assert not browser.one("#timeline").is_displayed()


def storm(browser):
    browser.open(report("storm.ktext", status=0))
    browser.shoot("storm")
    labels = [label for _, label, _ in browser.rows()]
    assert len(labels) < 20, labels
    assert "sched_schedstats" in labels and any(re.match("filters, up to", x) for x in labels)
    assert any(re.fullmatch(r"tracepoint \(\d\d\)", label) for label in labels), labels


def empty(browser):
    browser.open(report("empty.ktext", status=0))
    browser.shoot("empty")
    equal(browser.one("h1").text, "No problems")
    assert "No change to the code was recorded" in browser.one("#rows").text
    equal(browser.complaints(), [])


def around_command(browser):
    browser.open("live.html")
    assert "sysctl exited with 0" in browser.one(".machine").text
    assert "sched_schedstats was off and is on" in browser.one(".findings").text
    assert browser.track("sched_schedstats").find_elements(By.CLASS_NAME, "mark")


def hostile(browser):
    equal(ktextctl("check", "-i", "hostile.ktext").returncode, 3)
    page = report("hostile.ktext", "--since", "start", status=1)
    browser.open(page)
    browser.shoot("hostile")
    (gap,), place = ask("hostile.ktext", "gap", "query"), browser.ruler()
    box = browser.one("#overlay .gap").rect
    check_marks("gap", [(box["x"], box["x"] + box["width"])],
                [(gap["since_ns"], gap["until_ns"])], place)
    assert "There may be more problems" in browser.one("header").text
    assert "<i>left</i>" in browser.one(".findings").text
    said = ""
    for _ in range(3):
        browser.track("sched_schedstats").send_keys(Keys.RIGHT)
        said += browser.one("#detail").text
    for name in ("</script><b>x", "<img src=x>&lt;", "\"'\\x1b[2J\\xff-->"):
        assert name in said, (name, said)
    equal(browser.all("img, i, #detail b, td b"), [])
    equal(browser.complaints(), [])


def check_no_address(text):
    equal(re.findall("(?i)ffff[0-9a-f]{4}|0x[0-9a-f]{7}", text), [])


def no_addresses():
    must_fail(check_no_address, ktextctl("hooks", "-i", "hostile.ktext").stdout)
    for page in ("hostile.ktext.html", "mixed.ktext.html", "storm.ktext.html", "dump.html"):
        text = re.sub('id="data"[^<]*', "", pathlib.Path(page).read_text())
        check_no_address(re.sub("bpf_prog_[0-9a-f]{16}", "", text + data_of(page)))


def large(browser):
    for flips, is_summed in ((99_000, False), (250_000, True)):
        run("./export_tool", f"{flips}", "0", f"{flips}")
        page = report(f"{flips}", status=1)
        assert os.path.getsize(page) <= 5e6
        equal(sum(tick[3] for tick in json.loads(data_of(page))["ticks"]),
              ask(f"{flips}", "total", "stat")[0]["ops"])
        browser.open(page)
        assert "<b>é" in browser.one(".machine").text and "<b>é" in browser.one("#ranking").text
        equal("summed up" in browser.one("header").text, is_summed)
        equal(browser.complaints(), [])


def window(browser):
    (since, until), = lives("mixed.ktext")["module", "ktext_leaver"]
    browser.open(report("mixed.ktext", "--since", f"{since / 1e9:.9f}", "--until",
                        f"{until / 1e9:.9f}", status=1))
    assert abs(browser.seconds_shown() * 1e9 / (until - since) - 1) < 0.01
    assert "ktext_small" not in browser.one("#ranking").text


def files():
    pathlib.Path("mine.html").write_text("<!DOCTYPE html>\n<html>mine</html>\n")
    equal(ktextctl("report", "-i", "empty.ktext", "-o", "mine.html").returncode, 2)
    assert "mine" in pathlib.Path("mine.html").read_text()
    equal(ktextctl("report", "-i", "empty.ktext", "-o", "empty.ktext", "--force").returncode, 2)
    equal(ktextctl("report", "-i", "mine.html", "-o", "empty.ktext.html").returncode, 2)
    assert "is not a ktext recording" in pathlib.Path("empty.ktext.html").read_text()


def perfetto():
    run("ktextctl", "export", "-i", "mixed.ktext", "--format", "perfetto", "--force", "-o", "trace")
    found, info = {}, ask("mixed.ktext", "recording", "status")[0]
    for item in readers.timeline("trace")[1]:
        if item["cat"] == "state" and item["args"]["kind"] != "bpf":
            key = item["args"]["kind"], item["name"].removeprefix("DANGLES: ")
            found.setdefault(key, []).append((item["start"], item["end"]))
    equal(found, {key: sorted((max(a, info["start_ns"]), min(b, info["end_ns"])) for a, b in spans)
                  for key, spans in lives("mixed.ktext").items()})


def planted_faults(browser):
    page, expected = report("mixed.ktext", status=1), lives("mixed.ktext")
    (since, until), = expected["module", "ktext_leaver"]
    for span in ((since + 5e7, until), (since, until - 5e7), (since, until + 5e7)):
        must_fail(check_bars, browser, page, expected | {("module", "ktext_leaver"): [span]})
    for fault in ("<script>missing()</script>", '<img src="missing.png" alt="">'):
        pathlib.Path("faulty.html").write_text(
            pathlib.Path(page).read_text().replace("<body>", f"<body>{fault}"))
        must_fail(check_bars, browser, "faulty.html", expected)


def main():
    os.chdir(sys.argv[1])
    browser = Browser()
    try:
        return readers.tap([
            ("a run's bars are as in hooks, regions and query", bars, browser, "mixed.ktext", 1),
            ("so are a dump's", bars, browser, "dump", 1),
            ("and a storm's", bars, browser, "storm.ktext", 0),
            ("each CPU has a tick for what hit it", ticks, browser),
            ("the first screen has the findings, which lead to their moments", first_screen,
             browser),
            ("a crash is taken from a log, and once", crash_from_log, browser),
            ("a bar tells who, the cost, the stack and the changes", choosing, browser),
            ("it zooms and pans", zooming, browser),
            ("the filter narrows it", filtering, browser),
            ("it works from the keyboard", keyboard, browser),
            ("on a phone, in light and dark", looks, browser),
            ("findings and the ranking need no script", without_script, browser),
            ("a storm takes few rows", storm, browser),
            ("an empty run says so", empty, browser),
            ("a command's run is shown", around_command, browser),
            ("a gap is hatched, and names stay text", hostile, browser),
            ("no page has a kernel address", no_addresses),
            ("a long history stays small, and says if it is summed up", large, browser),
            ("--since and --until choose a part", window, browser),
            ("only an earlier page is replaced, and also after a failure", files),
            ("the Perfetto export has the same bars", perfetto),
            ("planted faults are noticed", planted_faults, browser)])
    finally:
        browser.driver.quit()


sys.exit(main())
