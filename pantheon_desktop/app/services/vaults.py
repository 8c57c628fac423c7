"""Connects vaults to remotes, places spaces in vaults, and syncs them. This is `Pantheon().vaults`."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec.structs import asdict, replace

from pantheon_desktop.app import forget
from pantheon_desktop.app.services import space_naming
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
from pantheon_desktop.storage.sync.address import RemoteAddress, parse_address
from pantheon_desktop.storage.sync.failures import RepositoryNotFoundError
from pantheon_desktop.storage.sync.hosting_api import create_private_repository
from pantheon_desktop.storage.sync.login import (
    Login,
    LoginError,
    candidate_logins,
    keyring_entry,
    saved_login,
    token_variable,
)
from pantheon_desktop.storage.sync.remote import REMOTE_REFS_PREFIX, UnreachableError
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus
from pantheon_desktop.storage.sync.synced_folders import refuse_overlap
from pantheon_desktop.storage.sync.vault_sync import NOT_PURGED_NOTICE, VaultSync
from pantheon_desktop.storage.vault.git import Git


@dataclass(frozen=True, kw_only=True)
class VaultView:
    """A vault as it is shown to the user, with the names of its spaces."""

    name: str
    remote: str | None
    """The remote's address, or None if the vault is not connected on this machine, so that its spaces stay here."""
    spaces: list[str]
    last: SyncReport | None
    """The report of the last attempt to sync, if there has been one."""


class Vaults:
    """Manages the vaults and their remotes."""

    def __init__(self, archive: Archive, settings: SettingsFile, locations: Locations) -> None:
        self._archive = archive
        self._settings = settings
        self._locations = locations
        self._status = SyncStatus(locations)

    @retry_after_index_rebuild
    def all(self) -> list[VaultView]:
        """Return every vault, starting with the default. If any spaces are kept `local`, an entry for them is last."""
        settings = self._settings.load()
        with self._archive.reading() as reader:
            spaces = space_naming.list_spaces(reader, self._archive.machine)
        reports = self._status.last_reports(settings)

        names = {DEFAULT_VAULT, *settings.vaults} | {space.vault for space in spaces}
        return [
            VaultView(
                name=name,
                remote=settings.vaults[name].remote if name in settings.vaults else None,
                spaces=[space.name for space in spaces if space.vault == name],
                last=reports.get(name),
            )
            for name in sorted(names, key=_vault_order)
        ]

    # Connecting

    @retry_after_index_rebuild
    def plan_to_connect(
        self, remote: str, name: str, spaces: Sequence[str] = (), keep_local: Sequence[str] = ()
    ) -> list[str]:
        """Check the arguments for `connect`, and return the names of the spaces that would then leave this machine."""
        self._check_name_and_address(name, parse_address(remote))
        with self._archive.reading() as reader:
            all_spaces = space_naming.list_spaces(reader, self._archive.machine)
            already_in_vault = [space.name for space in all_spaces if space.vault == name]
            included_ids = {reader.spaces.resolve_name(space) for space in [*already_in_vault, *spaces]}
            local_ids = {reader.spaces.resolve_name(space) for space in keep_local}
            names = reader.spaces.canonical_names()
        return sorted((names[space_id] for space_id in included_ids - local_ids), key=str.lower)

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
        """Check a git URL, a folder or `rclone:REMOTE:PATH`, and save it as a vault's remote.

        Nothing is sent until the next sync. Without a token, git's own login is tried, and then gh's.

        `create` makes a private repository on GitHub. `public` accepts a repository that anyone can read, and `private`
        confirms that a repository is private if Pantheon cannot check that. Before any sync, `spaces` are moved into
        the vault, and the spaces in `keep_local` are made local.
        """
        address = parse_address(remote)
        self.plan_to_connect(
            remote, name, spaces, keep_local
        )  # A mistake in the arguments fails before anything is created.
        given_token = (token or address.token).strip()
        if given_token and not (address.is_http or create):
            raise PantheonError("A token is for an https address. This address needs none.")

        self._archive.seal_and_commit("Archive new turns")
        with self._archive.lock("sync"), unrepeatable_write(self._archive, "The connection"):
            previous = self._settings.load().vaults.get(name)
            was_confirmed = previous is not None and previous.private and previous.remote == address.text
            connection = VaultSettings(
                address.text, user=user or address.user, public=public, private=private or was_confirmed
            )
            login = self._find_working_login(name, address, connection, given_token, create=create)
            if login.source == "token" and address.is_http:
                credentials.store_secret(keyring_entry(address), login.token, token_variable(name))

            self._place_spaces(spaces, name)
            self._place_spaces(keep_local, LOCAL)
            connection = replace(connection, login=_login_setting(login))
            self._save_connection(name, connection)
            self._status.clear(name)

        if previous and (previous.remote != connection.remote or connection.login != "token"):
            _delete_saved_token(previous)
        return next(vault for vault in self.all() if vault.name == name)

    def confirm_private(self, name: str = DEFAULT_VAULT) -> None:
        """Record the user's word that a vault's repository is private. If it proves public, it is still refused."""
        self._save_connection(name, replace(self._require_connection(name), private=True))
        self._status.request_sync()

    def disconnect(self, name: str = DEFAULT_VAULT) -> None:
        """Stop syncing a vault, and delete its token from the keyring.

        The vault's spaces stay on this machine, and the remote keeps what it has.
        """
        connection = self._require_connection(name)
        with self._archive.lock("sync"):
            self._settings.save("vaults", {name: None})
            self._status.clear(name)
        _delete_saved_token(connection)

    def _check_name_and_address(self, name: str, address: RemoteAddress) -> None:
        if not VAULT_NAME.fullmatch(name):
            raise PantheonError(f"A vault's name is a short word in lower case, such as work, and is not {LOCAL}.")
        for other_name, connection in self._settings.load().vaults.items():
            if other_name != name and parse_address(connection.remote).overlaps(address):
                raise PantheonError(f"That is the vault {other_name} already. Each vault needs a place of its own.")
        refuse_overlap(address, self._locations)

    def _find_working_login(
        self, name: str, address: RemoteAddress, connection: VaultSettings, given_token: str, *, create: bool
    ) -> Login:
        """Return the first login that the remote accepts. With `create`, the login first creates the repository."""
        git = Git(self._archive.vault.root)
        # This error is raised only if there is no candidate at all, which can happen only with `create`.
        failure: PantheonError = LoginError("Creating a repository takes a token, or a login in gh.")
        for candidate in candidate_logins(name, address, connection.user, given_token, git, needs_token=create):
            try:
                if create:
                    create_private_repository(address, candidate.token)
                # Git's own token is read only for the API. The check leaves the login to git, as each sync will.
                login = Login(address, user=connection.user) if candidate.source == "git" else candidate
                VaultSync(self._archive, self._status, name, connection, login, self._find_withheld).check()
            except (LoginError, RepositoryNotFoundError) as error:
                failure = error
            else:
                return candidate
        raise failure

    def _save_connection(self, name: str, connection: VaultSettings) -> None:
        """Write a vault's section of the settings, leaving out the keys that have their default values."""
        defaults = asdict(VaultSettings(remote=""))
        values = {key: value for key, value in asdict(connection).items() if value != defaults[key]}
        self._settings.save("vaults", {name: values})

    def _require_connection(self, name: str) -> VaultSettings:
        return self._select_connections([name])[name]

    def _select_connections(self, names: Sequence[str]) -> dict[str, VaultSettings]:
        """Return the connections of the named vaults, or of all vaults if none is named.

        The default vault comes first, because its placements say which spaces belong in the others.
        """
        connections = self._settings.load().vaults
        for name in names:
            if name not in connections:
                connected = ", ".join(connections) or "none"
                raise PantheonError(f"No vault called {name!r} is connected. Connected vaults: {connected}.")
        return {name: connections[name] for name in sorted(names or connections, key=_vault_order)}

    # Placing spaces

    @retry_after_index_rebuild
    def move(self, space: str, vault: str) -> None:
        """Move a space to a connected vault or to `default`, or keep it out of every vault with `local`."""
        if vault not in (DEFAULT_VAULT, LOCAL):
            self._require_connection(vault)
        self._place_spaces([space], vault)
        self._status.request_sync()

    @retry_after_index_rebuild
    def find_vaults_that_held(self, space: str) -> list[str]:
        """Return the connected vaults whose remotes have ever had a file of a space, starting with the default."""
        with self._archive.reading() as reader:
            members = set(reader.spaces.members(reader.spaces.resolve_name(space)))
            sessions = {session for session, member in reader.catalog.spaces_by_session().items() if member in members}
        subjects = members | sessions

        vaults = []
        for name, connection in self._select_connections(()).items():
            contents = self._status.remote_contents.get(connection.remote)
            if contents and not contents.subjects.isdisjoint(subjects):
                vaults.append(name)
        return vaults

    def _place_spaces(self, spaces: Sequence[str], vault: str) -> None:
        machine = self._archive.machine
        with self._archive.writing() as writer:
            members: list[str] = []
            for space in spaces:
                members += writer.spaces.members(writer.spaces.resolve_name(space))

            for member in members:
                # The choice must sort after every earlier one, even one from a machine whose clock is ahead.
                after_last_choice = writer.placements.latest_time(member) + timedelta(milliseconds=1)
                time = max(datetime.now(UTC), after_last_choice)
                writer.add_placement(Placement(space=member, time=time, vault=vault, machine=machine))

    # Syncing

    @retry_after_index_rebuild
    def sync(self, names: Sequence[str] = (), progress: Progress = no_progress) -> list[SyncReport]:
        """Sync the named vaults, or all that are connected.

        A vault that fails does not stop the others, and raises no error. Its report has the `problem`.
        """
        with self._syncing(names) as connections:
            if not connections:
                raise PantheonError("No vault is connected.\nConnect one with `pantheon vault connect URL_OR_FOLDER`.")
            return [self._sync_vault(name, connection, progress) for name, connection in connections.items()]

    @retry_after_index_rebuild
    def purge(self, progress: Progress = no_progress) -> list[str]:
        """Rewrite the history of this machine and of every connected vault. Returns the names of those vaults.

        What was withdrawn is left out, and the default vault also loses the spaces that were moved out of it.
        """
        with self._syncing() as connections:
            for name, connection in connections.items():
                report = self._sync_vault(name, connection, progress)
                if report.problem:
                    raise PantheonError(report.problem)
                self._open_vault_sync(name, connection).purge()
            self._purge_local_history(connected_vaults=connections)
        return list(connections)

    @retry_after_index_rebuild
    def carry_out_tombstones(self, progress: Progress = no_progress) -> forget.Reach:
        """Remove what was withdrawn from the local history, and from each remote that held any of it.

        Returns which vaults were cleaned and which were not. A later sync finishes what a failure leaves undone.
        """
        remote_contents = self._status.remote_contents
        with self._syncing() as connections:
            behind = forget.vaults_behind(self._archive, remote_contents, connections)
            reports = [self._sync_vault(name, connections[name], progress) for name in behind]
            unreached = forget.vaults_out_of_reach(self._archive, remote_contents, connections)

        cleaned = []
        for report in reports:
            purge_failures = [notice for notice in report.notices if notice.startswith(NOT_PURGED_NOTICE)]
            if report.problem:
                unreached[report.vault] = f"{report.problem}\nThe next sync that works finishes the job."
            elif purge_failures:
                unreached[report.vault] = purge_failures[0]
            elif report.vault not in unreached:
                cleaned.append(report.vault)
        return forget.Reach(cleaned, unreached)

    @contextlib.contextmanager
    def _syncing(self, names: Sequence[str] = ()) -> Iterator[dict[str, VaultSettings]]:
        """Hold the sync lock, and yield the connections of the named vaults, or of all.

        Unless the block raises, this machine is then cleaned of whatever has been withdrawn.
        """
        with self._archive.lock("sync"):
            yield self._select_connections(names)
            forget.clear_caches(self._archive, self._locations)
            forget.clear_history(self._archive, self._status.remote_contents, self._settings.load().vaults)

    def _sync_vault(self, name: str, connection: VaultSettings, progress: Progress) -> SyncReport:
        """Sync one vault, and save and return its report. A failure goes into the report."""
        previous = self._status.last_report(name, connection.remote)
        report = SyncReport(vault=name, remote=connection.remote, time=datetime.now(UTC))

        def prepare_and_sync() -> None:
            repair_before_sync(self._archive)
            mask_again_if_outdated(self._archive, self._settings.load().capture.mask, progress)
            self._archive.seal_and_commit("Archive new turns")
            self._open_vault_sync(name, connection).run(report, progress)

        try:
            retry_after_git_repair(self._archive, prepare_and_sync)
            report.synced = datetime.now(UTC)
        except DamagedIndexError:
            raise  # The caller rebuilds the index and tries again.
        except (PantheonError, OSError) as error:
            report.problem = str(error)
            report.offline = isinstance(error, UnreachableError)
            report.synced = previous.synced if previous else None
            report.failures = previous.failures + 1 if previous else 1

        self._status.save_report(report)
        return report

    def _open_vault_sync(self, name: str, connection: VaultSettings) -> VaultSync:
        address = parse_address(connection.remote)
        refuse_overlap(address, self._locations)  # Either folder may have moved since the vault was connected.
        login = saved_login(name, connection, address)
        return VaultSync(self._archive, self._status, name, connection, login, self._find_withheld)

    def _find_withheld(self, reader: Reader) -> set[str]:
        return OutgoingGate(reader, self._settings.load().capture.exclude).withheld()

    def _purge_local_history(self, connected_vaults: Iterable[str]) -> None:
        """Drop this machine's history, along with whatever was fetched from vaults that are no longer connected."""
        remote_prefixes = [f"{REMOTE_REFS_PREFIX}/{name}/" for name in connected_vaults]
        kept_prefixes = ("refs/heads/", "refs/tags/", *remote_prefixes)
        git = Git(self._archive.vault.root)
        git.delete_refs(ref for ref in git.refs("refs") if not ref.startswith(kept_prefixes))
        with self._archive.history() as history:
            history.start_anew()


def _vault_order(name: str) -> tuple[bool, bool, str]:
    """Return a sort key that puts the default vault first and `local` last, with the others between them by name."""
    return name != DEFAULT_VAULT, name == LOCAL, name


def _login_setting(login: Login) -> Literal["token", "git", "gh"]:
    """Return the value to save as a vault's `login`. A token from the environment is saved as `token`."""
    if not login.address.is_http or login.source == "git":
        return "git"
    return "gh" if login.source == "gh" else "token"


def _delete_saved_token(connection: VaultSettings) -> None:
    if connection.login == "token":
        credentials.delete_secret(keyring_entry(parse_address(connection.remote)))
