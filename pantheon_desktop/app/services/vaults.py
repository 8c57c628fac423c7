"""The part of the facade that is about remotes: `Pantheon().vaults`."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec.structs import asdict, replace

from pantheon_desktop.app import forget
from pantheon_desktop.app.services import space_naming as naming
from pantheon_desktop.core import credentials
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Placement
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL, VAULT_NAME, SettingsFile, VaultSettings
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.storage.archive import Archive, DamagedIndexError, Progress, Reader, no_progress
from pantheon_desktop.storage.archive.remasking import mask_again_if_outdated
from pantheon_desktop.storage.archive.repair import (
    repair_before_sync,
    retry_after_git_repair,
    retry_after_index_rebuild,
    unrepeatable_write,
)
from pantheon_desktop.storage.sync import hosting_api, login
from pantheon_desktop.storage.sync.address import RemoteAddress, parse
from pantheon_desktop.storage.sync.exchange import NOT_PURGED, VaultSync
from pantheon_desktop.storage.sync.failures import NotFoundError
from pantheon_desktop.storage.sync.login import Login, LoginError
from pantheon_desktop.storage.sync.remote import REFS, UnreachableError
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus
from pantheon_desktop.storage.sync.synced_folders import refuse_overlap
from pantheon_desktop.storage.vault.git import Git


@dataclass(frozen=True, kw_only=True)
class VaultView:
    name: str
    remote: str | None
    """None: it is not connected on this machine, so its spaces stay here."""
    spaces: list[str]
    last: SyncReport | None


class Vaults:
    def __init__(self, archive: Archive, settings: SettingsFile, locations: Locations) -> None:
        self._archive = archive
        self._settings = settings
        self._locations = locations
        self._ledger = SyncStatus(locations)

    @retry_after_index_rebuild
    def all(self) -> list[VaultView]:
        """The default one first, and last the spaces that are kept `local`, if any."""
        settings = self._settings.load()
        with self._archive.reading() as reader:
            spaces = naming.listed(reader, self._archive.machine)
        last = self._ledger.last(settings)
        return [
            VaultView(
                name=name,
                remote=settings.vaults[name].remote if name in settings.vaults else None,
                spaces=[space.name for space in spaces if space.vault == name],
                last=last.get(name),
            )
            for name in sorted({DEFAULT_VAULT, *settings.vaults, *(space.vault for space in spaces)}, key=_order)
        ]

    @retry_after_index_rebuild
    def leaving(self, remote: str, name: str, spaces: Sequence[str] = (), keep_local: Sequence[str] = ()) -> list[str]:
        """The spaces that `connect` with these arguments would have leave this machine."""
        self._check_new(name, parse(remote))
        with self._archive.reading() as reader:
            ids = reader.spaces.resolve_name
            there = [view.name for view in naming.listed(reader, self._archive.machine) if view.vault == name]
            chosen = {*map(ids, there), *map(ids, spaces)} - {*map(ids, keep_local)}
            names = reader.spaces.canonical_names()
        return sorted((names[space] for space in chosen), key=str.lower)

    @retry_after_index_rebuild
    def connect(
        self,
        remote: str,
        name: str = DEFAULT_VAULT,
        *,
        token: str | None = None,
        user: str = "",
        create: bool = False,
        public: bool = False,
        private: bool = False,
        spaces: Sequence[str] = (),
        keep_local: Sequence[str] = (),
    ) -> VaultView:
        """Check a git URL, a folder or `rclone:REMOTE:PATH`, and save it. Nothing is sent until the next sync.

        With no token it tries git's own login, then gh's. `create` makes a private repository on GitHub, and `public`
        accepts one that anyone can read. `private` is the user's word for one whose privacy cannot be checked.
        `spaces` are moved into it and `keep_local` out of it, before any sync.
        """
        address = parse(remote)
        self.leaving(remote, name, spaces, keep_local)  # A mistake fails before anything is created.
        given = (token or address.token).strip()
        if given and not (address.is_http or create):
            raise PantheonError("A token is for an https address. This one needs none.")
        self._archive.seal_and_commit("Archive new turns")
        with self._archive.lock("sync"), unrepeatable_write(self._archive, "The connection"):
            previous = self._settings.load().vaults.get(name)
            was_confirmed = bool(previous and previous.private and previous.remote == address.text)
            wanted = VaultSettings(
                address.text, user=user or address.user, public=public, private=private or was_confirmed
            )
            accepted = self._first_accepted(name, address, wanted, given, create=create)
            if accepted.source == "token" and address.is_http:
                credentials.store_secret(login.key_name(address), accepted.token, login.variable_for(name))
            self._place(spaces, name)
            self._place(keep_local, LOCAL)
            source = accepted.source if accepted.source in ("git", "gh") else "token"
            self._save(name, replace(wanted, login=source if address.is_http else "git"))
            self._ledger.clear(name)
        if previous and previous.login == "token" and (previous.remote, "token") != (address.text, source):
            credentials.delete_secret(login.key_name(parse(previous.remote)))
        return next(vault for vault in self.all() if vault.name == name)

    def confirm_private(self, name: str = DEFAULT_VAULT) -> None:
        """Record the user's word that a vault's repository is private. One that proves public is still refused."""
        self._save(name, replace(self._connections([name])[name], private=True))
        self._ledger.ask_for_a_sync()

    def disconnect(self, name: str = DEFAULT_VAULT) -> None:
        """Its spaces stay on this machine, and the remote keeps what it has. Its token leaves the keyring."""
        connection = self._connections([name])[name]
        with self._archive.lock("sync"):
            self._settings.save("vaults", {name: None})
            self._ledger.clear(name)
        if connection.login == "token":
            credentials.delete_secret(login.key_name(parse(connection.remote)))

    @retry_after_index_rebuild
    def move(self, space: str, vault: str) -> None:
        """Put a space in a connected vault, in `default`, or in none with `local`."""
        if vault not in (DEFAULT_VAULT, LOCAL):
            self._connections([vault])
        self._place([space], vault)
        self._ledger.ask_for_a_sync()

    @retry_after_index_rebuild
    def sync(self, names: Sequence[str] = (), progress: Progress = no_progress) -> list[SyncReport]:
        """Exchange with these vaults, or all. One that fails does not stop the others: see each report's `problem`."""
        with self._turn(names) as connections:
            return [self._sync(name, connection, progress) for name, connection in connections.items()]

    @retry_after_index_rebuild
    def purge(self, progress: Progress = no_progress) -> list[str]:
        """Rewrite history here and in every connected vault, without what was withdrawn. Returns those vaults."""
        with self._turn((), may_be_none=True) as connections:
            for name, connection in connections.items():
                if problem := self._sync(name, connection, progress).problem:
                    raise PantheonError(problem)
                self._exchange(name, connection).purge()
            git = Git(self._archive.vault.root)
            git.delete_refs(ref for ref in git.refs("refs") if not ref.startswith(_refs_in_use(connections)))
            with self._archive.history() as history:
                history.drop_the_past()
        return list(connections)

    @retry_after_index_rebuild
    def carry_out_tombstones(self, progress: Progress = no_progress) -> forget.Reach:
        """Clean the local history and each remote that held something withdrawn. A later sync does what this cannot."""
        holdings, cleaned = self._ledger.holdings, []
        with self._turn((), may_be_none=True) as connections:
            reports = [
                self._sync(name, connections[name], progress)
                for name in forget.vaults_behind(self._archive, holdings, connections)
            ]
            unreached = forget.out_of_reach(self._archive, holdings, connections)
        for report in reports:
            if report.problem:
                unreached[report.vault] = f"{report.problem}\nThe next sync that works finishes the job."
            elif refusals := [notice for notice in report.notices if notice.startswith(NOT_PURGED)]:
                unreached[report.vault] = refusals[0]
            elif report.vault not in unreached:
                cleaned.append(report.vault)
        return forget.Reach(cleaned, unreached)

    @contextlib.contextmanager
    def _turn(self, names: Sequence[str], *, may_be_none: bool = False) -> Iterator[dict[str, VaultSettings]]:
        with self._archive.lock("sync"):
            connections = self._connections(names)
            if not (connections or may_be_none):
                raise PantheonError("No vault is connected.\nGive one to `pantheon vault connect URL_OR_FOLDER`.")
            yield connections
            forget.clear_residue(self._archive, self._locations)
            forget.clear_history(self._archive, self._ledger.holdings, self._settings.load().vaults)

    def _sync(self, name: str, connection: VaultSettings, progress: Progress) -> SyncReport:
        last = self._ledger.report(name, connection.remote)
        report = SyncReport(vault=name, remote=connection.remote, time=datetime.now(UTC))

        def exchange() -> None:
            repair_before_sync(self._archive)
            mask_again_if_outdated(self._archive, self._settings.load().capture.mask, progress)
            self._archive.seal_and_commit("Archive new turns")
            self._exchange(name, connection).run(report, progress)

        try:
            retry_after_git_repair(self._archive, exchange)
            report.synced = datetime.now(UTC)
        except DamagedIndexError:
            raise
        except (PantheonError, OSError) as error:
            report.problem, report.offline = str(error), isinstance(error, UnreachableError)
            report.synced, report.failures = (last.synced, last.failures + 1) if last else (None, 1)
        self._ledger.record(report)
        return report

    def _exchange(self, name: str, connection: VaultSettings) -> VaultSync:
        address = parse(connection.remote)
        refuse_overlap(address, self._locations)  # Either folder may have moved since it was connected.
        saved = login.saved_login(name, connection, address)
        return VaultSync(self._archive, self._ledger, name, connection, saved, self._withheld)

    def _withheld(self, reader: Reader) -> set[str]:
        return OutgoingGate(reader, self._settings.load().capture.exclude).withheld()

    def _save(self, name: str, connection: VaultSettings) -> None:
        unusual = {key: value for key, value in asdict(connection).items() if value != getattr(VaultSettings(""), key)}
        self._settings.save("vaults", {name: unusual})

    def _first_accepted(
        self, name: str, address: RemoteAddress, wanted: VaultSettings, token: str, *, create: bool
    ) -> Login:
        user = wanted.user
        failures: list[PantheonError] = []
        for candidate in login.candidates(name, address, user, token, Git(self._archive.vault.root), for_api=create):
            try:
                if create:
                    hosting_api.create_private(address, candidate.token)
                plain = Login(address, user=user) if candidate.source == "git" else candidate
                VaultSync(self._archive, self._ledger, name, wanted, plain, self._withheld).check()
            except (LoginError, NotFoundError) as error:
                failures.append(error)
            else:
                return candidate
        raise failures[-1] if failures else LoginError("Creating a repository takes a token, or a login in gh.")

    def _check_new(self, name: str, address: RemoteAddress) -> None:
        if not VAULT_NAME.fullmatch(name):
            raise PantheonError(f"A vault's name is a short word in lower case, such as work, and is not {LOCAL}.")
        for other, connection in self._settings.load().vaults.items():
            if other != name and parse(connection.remote).is_same_place(address):
                raise PantheonError(f"That is the vault {other} already. Each vault needs a place of its own.")
        refuse_overlap(address, self._locations)

    def _connections(self, names: Sequence[str]) -> dict[str, VaultSettings]:
        """The default one first, as it says where the others' spaces belong."""
        connected = self._settings.load().vaults
        if unknown := [name for name in names if name not in connected]:
            others = f"The connected ones are: {', '.join(connected)}." if connected else "None is."
            raise PantheonError(f"No vault called {unknown[0]!r} is connected. {others}")
        return {name: connected[name] for name in sorted(names or connected, key=_order)}

    def _place(self, spaces: Sequence[str], vault: str) -> None:
        machine = self._archive.machine
        with self._archive.writing() as writer:
            members: list[str] = []
            for space in spaces:
                members += writer.spaces.members(writer.spaces.resolve_name(space))
            for member in members:
                # After every earlier choice, even one from a machine whose clock is ahead.
                time = max(datetime.now(UTC), writer.placements.latest_time(member) + timedelta(milliseconds=1))
                writer.add_placement(Placement(space=member, time=time, vault=vault, machine=machine))


def _order(name: str) -> tuple[bool, bool, str]:
    return name != DEFAULT_VAULT, name == LOCAL, name


def _refs_in_use(connections: dict[str, VaultSettings]) -> tuple[str, ...]:
    return ("refs/heads/", "refs/tags/", *(f"{REFS}/{name}/" for name in connections))
