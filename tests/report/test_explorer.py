"""The search, the analogies and the map."""

import numpy as np
import pytest
from selenium.webdriver import Keys

import lexmill
from tests.report.browser import DESKTOP, PHONE
from tests.report.conftest import CHINESE_TOPICS, get_report_path

ARROW_DIRECTIONS = {Keys.RIGHT: (1, 0), Keys.UP: (0, -1), Keys.LEFT: (-1, 0), Keys.DOWN: (0, 1)}


def compute_cosines(table, query):
    unit_vectors = table.vectors / np.linalg.norm(table.vectors, axis=1, keepdims=True)
    vector = sum(sign * unit_vectors[table.rows[word]] for word, sign in query.items())
    return {
        word: cosine
        for word, cosine in zip(table.words, unit_vectors @ vector / np.linalg.norm(vector), strict=True)
        if word not in query
    }


def get_map_layout(page):
    return page.map_elements("#map g:has(circle)", "[element.dataset.word, element.getAttribute('transform')]")


def test_search_and_analogy_match_the_published_vectors(news_project, open_page):
    page = open_page(get_report_path(news_project))
    page.fill_input("#search", " T2W5 ")
    for letter, word in zip("abc", ("t0w0", "t1w0", "t0w1"), strict=True):
        page.fill_input(f"#analogy-{letter}", word)
    for container_id, query, count in (
        ("neighbors", {"t2w5": 1}, 10),
        ("analogy-answers", {"t0w0": -1, "t1w0": 1, "t0w1": 1}, 5),
    ):
        expected, shown = compute_cosines(news_project.load_table(), query), page.get_matches(container_id)
        assert [cosine for _, cosine in shown] == pytest.approx(sorted(expected.values())[::-1][:count], abs=0.02)
        assert [cosine for _, cosine in shown] == pytest.approx([expected[word] for word, _ in shown], abs=0.02)


def test_search_finds_the_word_that_the_python_api_finds(chinese_project, open_page):
    page, vectors = (
        open_page(get_report_path(chinese_project)),
        lexmill.load(chinese_project.latest).vectors("skipgram"),
    )
    queries = "母親|頭髮|藉口|答覆|顯著|乾燥|裡面|裏面|老妈|老媽|⺟亲|母\u200b亲|北京 大學|ＥＭＡＩＬ|Don’t"
    for query in queries.split("|"):
        page.fill_input("#search", query)
        assert page.get_text("#search-status") == f"Nearest to “{vectors.find(query)}”, by cosine:", query


def test_id_search_is_exact(project, open_page):
    project.configure(tokenizer={"kind": "ids"})
    assert project.run().succeeded
    page = open_page(project.latest / "report.html")
    for query, expected in (("t0w1", "Nearest to “t0w1”, by cosine:"), ("T0W1", "“T0W1” is not in the vocabulary.")):
        page.fill_input("#search", query)
        assert page.get_text("#search-status") == expected


def test_unknown_word_shows_a_message_and_suggestions(news_project, open_page):
    page = open_page(get_report_path(news_project))
    page.fill_input("#search", "w11")
    assert page.get_text("#search-status") == "“w11” is not in the vocabulary."
    page.click_element("#suggestions [data-word=t3w11]")
    assert all(word.startswith("t3") for word, _ in page.get_matches("neighbors")[:5])


@pytest.mark.parametrize(("query", "expected"), [("母亲亲", "母亲"), ("母親親", "母亲"), ("emial", "email")])
def test_misspelled_word_has_close_spellings_to_click(chinese_project, open_page, query, expected):
    page = open_page(get_report_path(chinese_project))
    page.fill_input("#search", query)
    page.click_element("#suggestions button")
    assert page.get_value("#search") == expected and len(page.get_matches("neighbors")) == 10
    for letter, word in zip("abc", ("父亲", query, "儿子"), strict=True):
        page.fill_input(f"#analogy-{letter}", word)
    page.click_element("#analogy-suggestions button")
    assert page.get_value("#analogy-b") == expected and len(page.get_matches("analogy-answers")) == 5


def test_map_clusters_topics_and_handles_mouse_input(news_project, open_page):
    page = open_page(get_report_path(news_project))
    page.scroll_to_element("#map")
    first, same, other = map(page.get_map_position, ("t2w0", "t2w1", "t4w0"))
    assert np.linalg.norm(first - same) < np.linalg.norm(first - other)
    page.turn_wheel(first, -500, Keys.CONTROL)
    page.wait_until("document.querySelector('#map.zoomed')")
    before = page.get_map_position("t2w0")
    assert np.linalg.norm(before - page.get_map_position("t4w0")) > 2 * np.linalg.norm(first - other)
    direction = np.sign(page.get_box("#map").center - before)
    page.drag_pointer(first, first + 10 * direction)
    assert page.get_map_position("t2w0") == pytest.approx(before + 10 * direction, abs=2)
    page.click_element("#zoom-reset")
    label = "#map g:not([class]) text:not([style*=none])"
    word = page.get_texts(label)[-1]
    page.drag_pointer(page.get_boxes(label)[-1].center)
    assert page.get_value("#search") == word


@pytest.mark.parametrize("delta_y", [-100, 100])
def test_wheel_over_the_map_scrolls_the_page(news_project, open_page, delta_y):
    page = open_page(get_report_path(news_project))
    page.click_element("#zoom-in")
    page.scroll_to_element("#map")
    start, layout = page.evaluate("scrollY"), get_map_layout(page)
    page.turn_wheel(page.get_box("#map").center, delta_y)
    page.wait_until(f"(scrollY - {start}) / {delta_y} > 0.5")
    assert get_map_layout(page) == layout
    assert page.map_elements("#map", "getComputedStyle(element).touchAction") == ["pan-y"]


def test_search_and_map_are_keyboard_accessible(news_project, open_page):
    page = open_page(get_report_path(news_project))
    for _ in range(40):
        page.press_keys(Keys.TAB)
        if page.evaluate("document.activeElement.id") == "search":
            break
    page.press_keys("t1w1" + Keys.ENTER)
    nearest = page.get_matches("neighbors")[0][0]
    page.find_element("#neighbors button").send_keys(Keys.ENTER)
    assert (page.get_value("#search"), page.evaluate("document.activeElement.id")) == (nearest, "search")
    page.map_elements("#map", "element.focus()")
    page.press_keys("0")
    start = page.get_map_position("t1w1")
    page.press_keys("++0+")
    zoomed = page.get_map_position("t1w1")
    page.press_keys(Keys.LEFT, Keys.SHIFT)
    assert np.linalg.norm(zoomed - start) > 10
    assert page.get_map_position("t1w1") == pytest.approx(zoomed + np.array([60, 0]), abs=1)


def test_arrow_keys_and_enter_pick_a_word_on_the_map(news_project, open_page):
    page = open_page(get_report_path(news_project))
    page.scroll_to_element("#map")
    page.map_elements("#map", "element.focus()")
    for key, direction in ARROW_DIRECTIONS.items():
        page.press_keys(key)
        (word,) = page.get_texts("#map text[data-cursor]")
        assert page.is_in_viewport("#map text[data-cursor]") and page.get_texts("#map-cursor") == [word]
        assert (page.get_box("#map [data-cursor] circle").center - page.get_box("#map").center) @ direction > 0
        page.press_keys(Keys.ENTER)
        assert page.get_value("#search") == word and page.get_texts("#map .match text") == [word]


def test_menu_and_map_agree_after_back_navigation(news_project, open_page):
    page = open_page(get_report_path(news_project))
    layouts = {page.get_value("#map-model"): get_map_layout(page)}
    page.find_element("#map-model").send_keys("weak")
    layouts[page.get_value("#map-model")] = get_map_layout(page)
    assert layouts["weak"] != layouts["skipgram"]
    page.evaluate("addEventListener('unload', () => {})")  # Excludes the page from the back/forward cache.
    page.click_element("#verdict-date a")
    page.driver.back()
    page.wait_for_frame()
    assert get_map_layout(page) == layouts[page.get_value("#map-model")]


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_searched_word_is_drawn_among_its_labeled_neighbors(chinese_project, open_page, viewport):
    page = open_page(get_report_path(chinese_project), viewport)
    page.find_element("#map-model").send_keys("skipgram")
    page.click_element("#zoom-in")
    page.fill_input("#search", "母亲")
    page.scroll_to_element("#map")
    expected = {word for word, _ in page.get_matches("neighbors")[:5]}
    assert set(page.get_texts("#map .neighbor text")) == expected and expected < set(CHINESE_TOPICS[0])
    labels = "#map :is(.match, .neighbor) text"
    assert page.is_in_viewport(labels) and all(map(page.get_box("#map").contains_box, page.get_boxes(labels)))
    # In distances relative to the map's sides, which differ.
    box, words = page.get_box("#map"), page.map_elements("#map g:has(circle)", "element.dataset.word")
    offsets = np.array([point.center for point in page.get_boxes("#map circle")]) - page.get_map_position("母亲")
    distances = np.linalg.norm(offsets / [box.right - box.left, box.bottom - box.top], axis=1)
    assert {words[index] for index in distances.argsort()[1:6]} == expected


def test_tap_on_the_map_shows_the_neighbors_in_the_phone_viewport(chinese_project, open_page):
    page = open_page(get_report_path(chinese_project), PHONE)
    page.find_element("#map-model").send_keys("skipgram")
    page.fill_input("#search", "北京大学")
    page.scroll_to_element("#map", block="end")
    word = page.get_texts("#map .neighbor text")[0]
    page.drag_pointer(page.get_box("#map .neighbor text").center, kind="touch")
    page.wait_until(f"document.getElementById('search').value === '{word}'")
    page.wait_for_frame()
    assert word in page.get_text("#map-status") and page.is_in_viewport("#map-status, #map-neighbors li")
    assert page.get_texts("#map-neighbors bdi") == [word for word, _ in page.get_matches("neighbors")[:5]]
