"""The status page, in a real browser."""

import os
from contextlib import closing, contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from rhomill.host.messages import Hello, Report
from rhomill.host.rho.units import Walked
from rhomill.host.tickets import Ticket
from rhomill.workers.link import Link, RefusedError
from tests.commands import join_address, line_with, require_program, rhomill, wait_until
from tests.cube.cases import write_job
from tests.ecm.cases import HARD, prime
from tests.rho.problems import LONG

ONE_CORE = ("--device", "cpu", "--threads", 1)
HOSTILE = '<script>document.title="x"</script><img src=x> & "{{job}}" \\'


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = require_program("chromium")
    quiet = ["background-networking", "component-update", "sync", "gpu", "quic"]
    for flag in ["headless", "no-first-run", "no-proxy-server", *(f"disable-{q}" for q in quiet)]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(require_program("chromedriver"))) as it:
        yield it


def fetch(url, method="GET"):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, method=method)) as response:
            return response.read().decode()
    except HTTPError as error:
        return error.code


def metrics(url):
    text = fetch(f"{url}metrics")
    families = text_string_to_metric_families(text) if text != 503 else ()
    return {family.name.removeprefix("rhomill_"): family.samples for family in families}


def value(url, name):
    return sum(sample.value for sample in metrics(url).get(name, ()))


def page_of(run):
    return line_with(run, "status page").split()[-1]


def test_page_shows_a_campaign_and_a_workers_name_stays_text(start):
    server = start("serve", LONG, "--listen", "127.0.0.1:*", "--audit", 0)
    url, address = page_of(server), join_address(server)
    start("work", address, *ONE_CORE)
    with closing(Link(Ticket(address, None))) as link:
        for number in (1, 2):
            link.send(Hello(number, HOSTILE))
            wait_until(lambda: link.receive(1))
        link.send(Report(2, 1, [Walked(1, b"cut short")]))
        with pytest.raises(RefusedError):
            wait_until(lambda: link.receive(1))
    wait_until(lambda: value(url, "rate") and value(url, "points"))
    assert HOSTILE in [sample.labels["worker"] for sample in metrics(url)["worker_rate"]]
    assert value(url, "quarantined_workers") == 1

    with chromium() as browser:
        browser.get(url)
        seen = browser.execute_script(
            """const text = id => document.getElementById(id).innerText;
            return {
                title: document.title, standing: text("standing"), state: text("state"),
                workers: text("workers"), quarantined: text("quarantined"),
                injected: document.querySelectorAll("script, img").length,
                fetched: performance.getEntriesByType("resource").length,
                charts: [...document.querySelectorAll(".chart svg")].map(svg => svg.clientWidth),
            }"""
        )
        assert seen["title"] == f"{LONG} · rhomill"
        assert HOSTILE in seen["workers"]
        assert HOSTILE in seen["quarantined"]
        assert " cpu:" in seen["workers"]
        assert all(words in seen["standing"] for words in ("due", "chance of having finished"))
        assert (seen["injected"], seen["fetched"], browser.get_log("browser")) == (0, 0, [])
        assert len(seen["charts"]) == 2
        assert min(seen["charts"]) > 300
        # The page may reload between finding the element and reading it.
        WebDriverWait(browser, 60, ignored_exceptions=[WebDriverException]).until(
            lambda _: seen["state"] not in browser.find_element(By.ID, "state").text
        )


def test_page_is_read_only_and_keeps_to_its_secret_path(start):
    url = page_of(start("serve", LONG, "--listen", "127.0.0.1:*"))
    assert url.startswith("http://127.0.0.1:")
    wait_until(lambda: metrics(url))
    root = url.rsplit("/", 2)[0]
    assert [fetch(f"{root}/"), fetch(f"{root}/metrics"), fetch(url, "POST")] == [404, 404, 405]
    taken = root.rpartition(":")[2]
    done = rhomill("rho", LONG, "--db", "other.db", "--page", taken, status=2)
    assert "cannot serve the page" in done.stderr


def test_page_shows_factors(start):
    run = start("factor", prime(30) * HARD, "--db", "run.db", "--page", "127.0.0.1:*", *ONE_CORE)
    url = page_of(run)
    wait_until(lambda: value(url, "curves") and f"<td>{prime(30)}</td>" in fetch(url))
    assert "a factor was missed with chance" in fetch(url)


def test_page_shows_a_cubes_statistics(start):
    job = write_job(rounds=80, cube="0-18", keys=50_000, output_bits=24, sub_sums=True)
    url = page_of(start("cube", job, *ONE_CORE))
    wait_until(lambda: value(url, "whole_sums"))
    assert "whole sums" in fetch(url)
    assert 0 < value(url, "zero_sums") <= value(url, "whole_sums")
