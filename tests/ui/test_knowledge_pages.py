"""The pages of the window's Memory tab."""


def follow_link(user, text):
    links = user.find("Links and history")
    links.setCurrentRow(user.row("Links and history", text))
    links.setFocus()
    user.press("Return")


def test_a_memory_is_found_edited_and_followed_to_its_source(user, app):
    source = user.until(lambda: app.search("webhook", kinds=["prompt"]).hits)[0].citation
    first = app.memory.add("<b>Retries</b> stop after five", durable=True, source=source)
    app.memory.add("Alerts go to the pager", durable=True, links=[first.id])
    user.go_to_memory("Memories")
    user.find("Search memories").setFocus()
    user.type("pager")
    user.until(lambda: len(user.rows("Memories")) == 1)
    follow_link(user, "Links to: <b>Retries</b>")
    user.until(lambda: "five" in user.find("The memory's text").toPlainText())
    user.replace_text("The memory's text", "The pager rings after six")
    user.click("Save")
    user.row("Links and history", "Earlier version")
    assert app.memory.get(first.id).memory.text == "The pager rings after six"
    follow_link(user, "Source")
    user.until(lambda: user.session_pane.isVisible() and user.session_pane.citation == source)


def test_a_new_memory_shows_on_the_dashboard(user, app):
    user.go_to_memory("Memories")
    user.sees("No memories yet")
    user.click("New…")
    user.answer("Use British spelling")
    user.row("Memories", "Long-term, durable")
    app.memory.search("spelling")
    user.go_to_memory("Dashboard")
    user.sees("Answered 100% of 1 read")


def test_a_memory_says_how_long_it_is_kept_and_shows_its_score_on_request(user, app):
    app.memory.add("Use British spelling", durable=True)
    user.go_to_memory("Memories")
    user.sees("Kept even if it goes unused")
    user.click("Why this tier?")
    user.sees("Mid-term starts at")
    user.click("Durable")
    user.sees("Kept until unused for 90 days")


def test_a_skill_is_read_promoted_and_exported(user, app, home):
    cited = user.until(app.sessions)[0].id
    app.skills.propose("release", "Releases", "Tag it.", triggers=["a release"], evidence=[cited])
    user.go_to_memory("Skills")
    user.until(lambda: "Tag it." in user.find("The skill's text").toPlainText())
    user.click("Promote")
    user.click("Export…")
    user.answer("Claude Code")
    user.until((home / ".claude/skills/release/SKILL.md").exists)


def test_a_model_is_set_up_and_a_thread_held(user, app, model):
    user.go_to_settings("Models")
    user.find("Provider").setCurrentText("local")
    user.find("Address").setText(f"http://127.0.0.1:{model.server_port}/v1")
    user.click("Add")
    user.sees("Name the model")
    user.find("Model").setText("m")
    user.click("Add")
    user.sees("local/m")
    user.go_to_memory("Threads")
    user.click("New…")
    user.answer("Is it safe?")
    user.row("Threads", "2 turns")
    user.find("Prompt").setText("Quite sure?")
    user.click("Send")
    user.row("Threads", "4 turns")
    user.until(lambda: "Quite sure?" in user.find("The thread").toPlainText())
