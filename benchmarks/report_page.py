"""Time a report's page in headless Chromium: python benchmarks/report_page.py REPORT.html

Each figure is the CPU time of the page's main thread, from an action to the frame after it, as the
median of three loads.
"""

import shutil
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import CDPSession, sync_playwright

NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def busy_milliseconds(session: CDPSession) -> float:
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(1000 * metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def typing(field: str, value: str) -> str:
    return f"byId('{field}').value = '{value}'; byId('{field}').dispatchEvent(new Event('input'))"


def main(path: Path) -> None:
    times = defaultdict(list)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        for _ in range(3):
            page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
            session, before = page.context.new_cdp_session(page), 0.0
            session.send("Performance.enable")
            page.goto(path.resolve().as_uri())
            actions = {
                "open": "",
                "select": "byId('next').click()",
                "slide": typing("relevance", "0.2"),
                "search": typing("search", "s"),
                "clear the search": typing("search", ""),
            }
            for n, title in enumerate(page.get_by_role("tab").all_inner_texts()):
                actions[f"show {title}"] = f"byId('tabs').children[{n}].click()"
                actions[f"select in {title}"] = actions["select"]
                if title == "Topics":
                    actions["sort"] = "document.querySelector('th button').click()"
            for name, action in actions.items():
                page.evaluate(f"() => {{ {action}; return {NEXT_FRAME} }}")
                now = busy_milliseconds(session)
                times[name].append(now - before)
                before = now
            page.close()
    print(f"{path.stat().st_size / 1e6:.1f} MB")
    for name, spent in times.items():
        print(f"{name:22}{statistics.median(spent):6.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
