"""The page's main flow in Firefox, behind nginx under a path. It needs both, and geckodriver. All stays on loopback.

python benchmarks/firefox.py [SCREENSHOT.png]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

from common import Server, free_port, read_rows, write_unlabelled
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.expected_conditions import visibility_of_element_located
from selenium.webdriver.support.ui import Select, WebDriverWait

LABELS = ["billing", "bug", "account", "feature", "other"]
ANSWERS = 30
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    server {{
        listen 127.0.0.1:{public_port};
        location /tickets/ {{ proxy_pass http://127.0.0.1:{port}/; }}
    }}
}}
"""


def label_and_export(browser: Firefox, truth: dict[str, str], downloads: Path) -> dict[str, str]:
    """The answers that were exported, by text."""
    until = WebDriverWait(browser, 120, 0.1).until

    def shown(selector: str) -> WebElement:
        return until(visibility_of_element_located(("xpath" if selector[0] == "/" else "css selector", selector)))

    def field(label: str) -> WebElement:
        return browser.execute_script("return arguments[0].control", shown(f"//label[starts-with(., '{label}')]"))

    field("Labels").send_keys(",".join(LABELS))
    shown("//button[.='Start labelling']").click()
    for answered in range(ANSWERS + 1):
        text = shown("#text").text
        ActionChains(browser).send_keys(str(1 + LABELS.index(truth[text]))).perform()
        until(lambda _, text=text: shown("#text").text != text)
        if answered == 10:
            shown("#undo").click()
            until(lambda _, text=text: shown("#text").text == text)
        until(lambda _: shown("#saved").text == "Saved")
        if answered == 20:
            browser.refresh()
        time.sleep(0.3)
    shown("#export").click()
    Select(field("Format")).select_by_value("csv")
    Select(field("With")).select_by_value("fast")
    shown("//dialog[@open]//button[.='Download']").click()
    rows = read_rows(until(lambda _: next((file for file in downloads.glob("*.csv") if file.stat().st_size), None)))
    assert all(row["label_predicted"] for row in rows)
    return {row["text"]: row["label"] for row in rows if row["label"]}


def main() -> None:
    rows = read_rows(Path(str(files("tutelage") / "example" / "support.csv")))
    truth, public_port = {row["text"]: row["topic"] for row in rows}, free_port()
    address = f"http://127.0.0.1:{public_port}/tickets"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = Server(write_unlabelled(rows, folder / "tickets.csv"), [], "--encoder=none", f"--public-url={address}")
        server.start()
        stack.callback(server.kill)
        server.wait()
        (folder / "nginx.conf").write_text(NGINX.format(public_port=public_port, port=server.port))
        stack.callback(subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]).terminate)
        options = FirefoxOptions()
        options.add_argument("-headless")
        options.set_preference("browser.download.folderList", 2)  # That is, the folder named below.
        options.set_preference("browser.download.dir", str(downloads := folder / "downloads"))
        downloads.mkdir()
        browser = stack.enter_context(Firefox(options, FirefoxService(shutil.which("geckodriver"))))
        browser.get(f"{address}/#token=benchmark")
        exported = label_and_export(browser, truth, downloads)
        if sys.argv[1:]:
            browser.save_screenshot(sys.argv[1])
        assert len(exported) == ANSWERS and exported.items() <= truth.items()
        print(f"Firefox {browser.capabilities['browserVersion']}: {ANSWERS} answers given and exported at {address}.")


if __name__ == "__main__":
    main()
