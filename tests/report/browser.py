"""Drive Chromium or Firefox through WebDriver, with the few operations that the report's tests need."""

import os
import shutil
from typing import NamedTuple

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

# The browsers resolve it to loopback. Unlike localhost, it is not a secure context.
PLAIN_HTTP_HOST = "reports.test"
DESKTOP, PHONE = (1366, 768), (360, 740)


def find_program(name, is_required):
    if path := shutil.which(name):
        return path
    (pytest.fail if is_required else pytest.skip)(f"the report's browser tests need `{name}` on PATH")


def start_chromium():
    is_required = bool(os.environ.get("CI"))
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = find_program("chromium", is_required), True
    options.add_argument("--headless")
    options.add_argument("--no-proxy-server")
    options.add_argument(f"--host-resolver-rules=MAP {PLAIN_HTTP_HOST} 127.0.0.1, MAP * ~NOTFOUND")
    if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root.
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver", is_required)))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.enable_bidi = True  # geckodriver finds `firefox` on PATH.
    options.add_argument("-headless")
    options.set_preference("network.dns.localDomains", PLAIN_HTTP_HOST)
    options.set_preference("network.proxy.type", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver", is_required=True)))


class Box(NamedTuple):
    """In the viewport's coordinates."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def center(self):
        return np.array([self.left + self.right, self.top + self.bottom]) / 2

    def contains_box(self, other):
        return (
            min(other.left - self.left, other.top - self.top, self.right - other.right, self.bottom - other.bottom) > -1
        )


class Page:
    """The browser's tab. Every `selector` is CSS."""

    def __init__(self, driver):
        self.driver = driver

    def open_url(self, url, viewport):
        size = dict(zip(("width", "height"), viewport, strict=True))
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)
        self.driver.get("about:blank")  # A reload would keep the scroll position.
        self.driver.get(url)
        self.wait_for_frame()

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def map_elements(self, selector, expression):
        """Evaluate `expression` for each matching `element`."""
        return self.evaluate(f"[...document.querySelectorAll(arguments[0])].map(element => {expression})", selector)

    def wait_until(self, expression):
        WebDriverWait(self.driver, timeout=20, poll_frequency=0.02).until(lambda _: self.evaluate(expression))

    def wait_for_frame(self):
        self.evaluate("new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))")

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def get_text(self, selector):
        """Return the first match's rendered text."""
        return self.find_element(selector).get_property("innerText")

    def get_texts(self, selector):
        """Return each match's text, hidden or not, with single spaces."""
        return [" ".join(text.split()) for text in self.map_elements(selector, "element.textContent")]

    def get_value(self, selector):
        return self.find_element(selector).get_property("value")

    def count_elements(self, selector):
        return len(self.map_elements(selector, "0"))

    def get_boxes(self, selector):
        rectangles = self.map_elements(selector, "element.getBoundingClientRect().toJSON()")
        return [Box(*(rectangle[side] for side in Box._fields)) for rectangle in rectangles]

    def get_box(self, selector):
        return self.get_boxes(selector)[0]

    def is_in_viewport(self, selector):
        """Return whether there is a match, and all are rendered and wholly in view."""
        viewport, boxes = Box(0, 0, *self.evaluate("[innerWidth, innerHeight]")), self.get_boxes(selector)
        return bool(boxes) and all(box.right > box.left and viewport.contains_box(box) for box in boxes)

    def scroll_to_element(self, selector, block="center"):
        self.evaluate("arguments[0].scrollIntoView({block: arguments[1]})", self.find_element(selector), block)
        self.wait_for_frame()

    def click_element(self, selector):
        self.scroll_to_element(selector)
        self.find_element(selector).click()

    def fill_input(self, selector, text):
        """Replace the text in one input event, as pasting does."""
        expression = (
            "arguments[0].focus(), arguments[0].select(), document.execCommand('insertText', false, arguments[1])"
        )
        self.evaluate(expression, self.find_element(selector), text)

    def press_keys(self, keys, modifier=None):
        """Send `keys` to the focused element."""
        actions = ActionChains(self.driver)
        (actions.key_down(modifier).send_keys(keys).key_up(modifier) if modifier else actions.send_keys(keys)).perform()

    def drag_pointer(self, start, end=None, kind="mouse"):
        """Without `end`, click or tap."""
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*map(round, start)).pointer_down()
        if end is not None:
            actions.pointer_action.move_to_location(*map(round, end))
        actions.pointer_action.pointer_up()
        actions.perform()

    def turn_wheel(self, position, delta_y, modifier=None):
        if modifier:
            ActionChains(self.driver).key_down(modifier).perform()
        actions = ActionBuilder(self.driver)
        actions.wheel_action.scroll(*map(round, position), delta_y=delta_y)
        actions.perform()
        if modifier:
            ActionChains(self.driver).key_up(modifier).perform()

    def get_matches(self, container_id, model="skipgram"):
        """Return the words and cosines in one model's column."""
        items = self.get_texts(f"#{container_id} [data-model={model}] li")
        return [(word, float(cosine)) for word, cosine in (item.rsplit(" ", 1) for item in items)]

    def get_map_position(self, word):
        return self.get_box(f"#map [data-word={word}] circle").center
