from datetime import UTC, datetime, timedelta

import pytest
from support import eventually

from pantheon_desktop.app.daemon.watcher import Pace
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings, SyncSettings, VaultSettings
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus

THEN = datetime(2026, 3, 2, 9, tzinfo=UTC)


def test_the_running_app_syncs_at_its_start_and_after_a_handoff(app, claude, tower, folder):
    tower.connect(folder).work("From the tower")
    tower.sync()
    app.vaults.connect(str(folder))
    watcher = app.watch(lambda status: None)
    watcher.pace = Pace(gather=0.01, tick=0.05)
    watcher.start()
    try:
        eventually(lambda: app.search("From the tower").hits and app.vaults.all()[0].last)
        claude.prompt("From the laptop")
        app.handoff(claude.id, commit=False)
        eventually(lambda: tower.sync() and "From the laptop" in tower.prompts())
    finally:
        watcher.stop()


@pytest.mark.parametrize(("failures", "seconds"), [(0, 300), (1, 30), (2, 60), (5, 480), (7, 1800), (5000, 1800)])
def test_the_timer_backs_off(failures, seconds):
    status = SyncStatus(Locations.find())
    settings = Settings(vaults={"default": VaultSettings("/drive")})
    status.save_report(SyncReport(vault="default", remote="/drive", time=THEN, failures=failures))
    due = [
        status.due_vaults(settings, THEN, THEN + timedelta(seconds=later)) for later in (-60, 0, seconds - 1, seconds)
    ]
    assert due == [["default"], [], [], ["default"]]


def test_zero_minutes_means_only_when_asked():
    settings = Settings(vaults={"default": VaultSettings("/drive")}, sync=SyncSettings(minutes=0))
    assert SyncStatus(Locations.find()).due_vaults(settings, THEN, THEN) == []


def test_failures_are_counted_until_one_sync_works(laptop, folder):
    last_success = laptop.connect(folder).sync().synced
    away = folder.with_name("away")
    folder.rename(away)
    reports = [laptop.app.vaults.sync()[0] for _ in range(2)]
    assert [(report.failures, report.synced) for report in reports] == [(1, last_success), (2, last_success)]
    away.rename(folder)
    assert laptop.sync().failures == 0
