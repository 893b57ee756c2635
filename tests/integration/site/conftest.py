"""Fixtures: the project's site, a site built from a spec with markup, and a browser."""

import os
import shutil
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from selenium import webdriver

from support import ROOT, gen, require_tools, run_command

CHROMIUM_FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-sync"


class SilentRequestHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serve_directory(root_directory):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SilentRequestHandler, directory=root_directory)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [
        "headless",
        "window-size=1400,1000",
        "disable-component-update",
        *CHROMIUM_FLAGS.split(),
    ]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def build_mkdocs_site(config, output_directory):
    result = run_command(
        sys.executable, "-m", "mkdocs", "build", "--strict", "-f", config, "-d", output_directory
    )
    assert result.returncode == 0, result.stderr
    return output_directory


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return build_mkdocs_site(ROOT / "mkdocs.yml", tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="session")
def marked_up_site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("marked up")
    spec = shutil.copy(Path(__file__).with_name("markup.ulp"), directory / "<img src=x>.ulp")
    gen("site", spec, "-o", directory / "project")
    return build_mkdocs_site(directory / "project/mkdocs.yml", directory / "site")


@pytest.fixture(scope="session")
def browser():
    require_tools("chromium", "chromedriver")
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def serve():
    """A function that serves a directory until the test ends, and returns its URL."""
    with ExitStack() as stack:
        yield lambda directory: stack.enter_context(serve_directory(directory))
