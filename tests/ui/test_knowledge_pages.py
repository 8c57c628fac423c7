from test_pages import go_to, write


def turn_to(user, page):
    user.press("Ctrl+3")
    user.find("Memory pages").setCurrentRow(user.row("Memory pages", page))


def follow(user, text):
    links = user.find("Links and history")
    links.setCurrentRow(user.row("Links and history", text))
    links.setFocus()
    user.press("Return")


def test_a_memory_is_found_edited_and_followed_to_its_source(user, app):
    source = user.until(lambda: app.search("webhook", kinds=["prompt"]).hits)[0].citation
    first = app.memory.add("<b>Retries</b> stop after five", durable=True, source=source)
    app.memory.add("Alerts go to the pager", durable=True, links=[first.id])
    turn_to(user, "Memories")
    user.find("Search memories").setFocus()
    user.type("pager")
    user.until(lambda: len(user.rows("Memories")) == 1)
    follow(user, "Links to: <b>Retries</b>")
    user.until(lambda: "five" in user.find("The memory's text").toPlainText())
    write(user, "The memory's text", "The pager rings after six")
    user.click("Save")
    user.row("Links and history", "Before")
    assert app.memory.get(first.id).memory.text == "The pager rings after six"
    follow(user, "Source")
    user.until(lambda: user.reader.isVisible() and user.reader.citation == source)


def test_a_new_memory_shows_on_the_dashboard(user, app):
    turn_to(user, "Memories")
    user.sees("No memories yet")
    user.click("New…"), user.answer("Use British spelling")
    user.row("Memories", "Long-term, durable")
    app.memory.search("spelling")
    turn_to(user, "Dashboard")
    user.sees("Answered 100% of 1 read")


def test_a_skill_is_read_promoted_and_exported(user, app, home):
    cited = user.until(app.sessions)[0].id
    app.skills.propose("release", "Releases", "Tag it.", triggers=["a release"], evidence=[cited])
    turn_to(user, "Skills")
    user.until(lambda: "Tag it." in user.find("The skill's text").toPlainText())
    user.click("Promote"), user.click("Export…"), user.answer("Claude Code")
    user.until((home / ".claude/skills/release/SKILL.md").exists)


def test_a_model_is_set_up_and_a_thread_held(user, app, model):
    go_to(user, "Models")
    user.find("Provider").setCurrentText("local")
    user.find("Address").setText(f"http://127.0.0.1:{model.server_port}/v1")
    user.click("Add"), user.sees("Name the model")
    user.find("Model").setText("m")
    user.click("Add"), user.sees("local/m")
    turn_to(user, "Threads")
    user.click("New…"), user.answer("Is it safe?")
    user.row("Threads", "2 turns")
    user.find("Prompt").setText("Quite sure?")
    user.click("Send"), user.row("Threads", "4 turns")
    user.until(lambda: "Quite sure?" in user.find("The thread").toPlainText())
