from pantheon_desktop.app.daemon.deadline import Deadline

HOUR_SECONDS = 3600


def test_a_deadline_is_due_at_once_until_it_is_cleared():
    deadline = Deadline()
    assert deadline.is_due
    deadline.clear()
    assert not deadline.is_due
    deadline.set_within(0)
    assert deadline.is_due


def test_only_set_after_puts_work_off():
    deadline = Deadline()
    deadline.set_within(HOUR_SECONDS)
    assert deadline.is_due
    deadline.set_after(HOUR_SECONDS)
    assert not deadline.is_due
    deadline.set_within(0)
    assert deadline.is_due
