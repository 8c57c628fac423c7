"""The window's search box."""

from support import talk


def results(user):
    """Return the listed results, without their headings."""
    return [row for row in user.space.search_pane.rows if not isinstance(row, str)]


def test_literal_text_is_found_as_it_is_typed_and_opens_in_place(user):
    user.press("Ctrl+K")
    user.type("customers.py:3")
    [hit] = user.until(lambda: results(user))
    assert [hit.text[start:end] for start, end in hit.highlight_spans] == ["customers.py:3"]
    user.press("Return")
    user.arrives_at("12000 calls")
    assert user.session_pane.header.title_label.text() == "Speed up the invoice export"
    assert user.session_pane.transcript.card_layout(user.session_pane.transcript.reading_row).matches
    user.press("Escape")
    assert user.find("Timeline").hasFocus()


def test_a_question_finds_its_answer(user):
    user.press("Ctrl+K")
    user.type("why was the invoice export slow?")
    user.click_row("Search results", "a query of its own")
    user.arrives_at("12,000 queries")


def test_a_pasted_citation_opens(user, app):
    user.window.search_box.setText(f"[{app.search('1 km corridor').hits[0].citation}]")
    user.arrives_at("1 km corridor")


def test_it_keeps_to_the_chosen_space_until_told_otherwise(user):
    user.choose("Filter by space", "handbook")
    user.press("Ctrl+K")
    user.type("PayButton")
    user.sees("Nothing found")
    user.click("Search all spaces")
    user.row("Search results", "PayButton.tsx")


def test_more_hits_load_on_scrolling(open_window, pi):
    talk(pi, *(f"Marker {number}" for number in range(200)))
    user = open_window()
    user.window.search_box.setText("marker")
    view = user.find("Search results")
    assert len(user.until(lambda: results(user))) < 100

    def scroll_and_count_turns():
        view.scrollToBottom()
        return len({hit.turn for hit in results(user) if hit.turn})

    user.until(lambda: scroll_and_count_turns() == 200)


def test_enter_opens_a_result_of_what_was_just_typed(user):
    user.press("Ctrl+K")
    user.type("PayButton")
    user.row("Search results", "PayButton.tsx")
    user.press("Ctrl+K")
    user.type("customers.py:3")
    user.press("Return")
    user.arrives_at("12000 calls")


def test_leaving_a_scrolled_search_loads_no_more_hits(open_window, pi):
    talk(pi, *(f"Marker {number}" for number in range(200)))
    user = open_window()
    user.press("Ctrl+K")
    user.type("marker")
    view = user.find("Search results")
    user.until(lambda: view.verticalScrollBar().maximum() and not user.space.search_pane.is_busy)
    view.verticalScrollBar().setValue(100)

    user.press("Escape")
    user.until(lambda: not user.space.search_pane.is_busy)
    assert results(user) == []
    user.arrives_at("Marker 199")
