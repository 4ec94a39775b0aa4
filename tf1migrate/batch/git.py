"""What a batch asks of git."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from tf1migrate.batch import processes
from tf1migrate.batch.errors import RepositoryError
from tf1migrate.batch.manifest import ManifestEntry, without_credentials

BRANCH = "tf1migrate"

# Set inside a git hook, these would turn our commands on the user's own checkout.
_INHERITED = re.compile(
    "GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|.*OBJECT_DIRECTOR.*)"
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LANGUAGE": "en",  # reasons are read from git's messages
}
# No hooks, and no upkeep in the background while a clone is moved into place.
_CONFIG = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_FALLBACK_IDENTITY = ("user.name=tf1migrate", "user.email=tf1migrate@localhost")
_REF = re.compile(r"(?![-+])[^\s:*?\[\\]+")  # neither an option nor a refspec
_ASKS_FOR_CREDENTIALS = re.compile(
    "could not read (Username|Password)|Authentication failed|denied \\(publickey"
)


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _INHERITED.fullmatch(name)} | _UNATTENDED


class GitError(RepositoryError):
    """git ran, and refused."""


@dataclass(frozen=True)
class Clone:
    folder: Path
    limit: processes.TimeLimit

    def create(self, entry: ManifestEntry) -> str:
        """Clone an entry, check out its ref, and return that commit."""
        if entry.ref is not None and not _REF.fullmatch(entry.ref):
            raise RepositoryError(f"{entry.ref!r} is not the name of a branch, tag or commit")
        if os.path.isabs(entry.source) and not os.path.exists(entry.source):
            raise RepositoryError("the path does not exist")
        self.folder.mkdir()
        options = (
            "--quiet",
            "--no-checkout",
            "--no-hardlinks",
            "--origin=origin",
            "--config=core.autocrlf=false",
        )
        try:
            self._git("clone", *options, "--", entry.public_source, ".", remote=entry)
        except GitError as error:
            if os.path.isabs(entry.source) and str(error).endswith("does not exist"):
                raise RepositoryError("the path is not the top of a git repository") from None
            raise
        commit = self._resolve(entry)
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        return commit

    def commit(self, paths: list[str], message: str) -> str:
        self._git("checkout", "--quiet", "-B", BRANCH)
        listed = b"\0".join(map(os.fsencode, paths))
        self._git("add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed)
        identity = () if self._has_identity() else _FALLBACK_IDENTITY
        self._git("commit", "--quiet", "--file=-", stdin=message.encode(), config=identity)
        return self._git("rev-parse", "HEAD").decode().strip()

    def push(self, commit: str, entry: ManifestEntry) -> None:
        """Never forced, so a branch that holds other work is refused."""
        refspec = f"{commit}:refs/heads/{BRANCH}"
        self._git("push", "--quiet", "--no-follow-tags", "--", entry.public_source, refspec, remote=entry)

    def forget_credentials(self) -> None:
        """An earlier release left them in the clone's config."""
        with contextlib.suppress(GitError):
            url = self._git("config", "--local", "remote.origin.url").decode(errors="replace").strip()
            if url != without_credentials(url):
                self._git("config", "--local", "remote.origin.url", without_credentials(url))

    def pack(self) -> tuple[str, bytes]:
        """The files at HEAD without their history: a tree's name and its objects."""
        tree = self._git("rev-parse", "HEAD^{tree}")
        return tree.decode().strip(), self._git("pack-objects", "--quiet", "--revs", "--stdout", stdin=tree)

    def unpack(self, tree: str, objects: bytes) -> None:
        self.folder.mkdir()
        self._git("init", "--quiet", f"--object-format={'sha1' if len(tree) == 40 else 'sha256'}")
        self._git("index-pack", "--stdin", stdin=objects)
        self._git("read-tree", "--reset", "-u", tree, config=("core.autocrlf=false",))

    def _resolve(self, entry: ManifestEntry) -> str:
        ref = entry.ref
        if not self._git("rev-list", "--all", "--max-count=1"):
            raise RepositoryError("the repository has no commits")
        for name in ("HEAD",) if ref is None else (f"refs/remotes/origin/{ref}", ref):
            with contextlib.suppress(GitError):
                return self._commit_of(name)
        if ref is None:
            raise RepositoryError("its default branch has no commits; name a ref in the manifest")
        try:  # a ref that clones leave out, such as refs/pull/7/head
            self._git("fetch", "--quiet", "--", "origin", ref, remote=entry)
            return self._commit_of("FETCH_HEAD")
        except GitError:
            raise RepositoryError(f"it has no branch, tag or commit named {ref!r}") from None
        finally:  # it quotes the URL
            (self.folder / ".git" / "FETCH_HEAD").unlink(missing_ok=True)

    def _commit_of(self, name: str) -> str:
        return self._git("rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()

    def _has_identity(self) -> bool:
        try:
            for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
                self._git("var", role)
        except GitError:
            return False
        return True

    def _git(
        self,
        verb: str,
        *arguments: str,
        stdin: bytes = b"",
        config: tuple[str, ...] = (),
        remote: ManifestEntry | None = None,
    ) -> bytes:
        settings = [word for setting in (*_CONFIG, *config) for word in ("-c", setting)]
        # If the clone's .git is gone, git must not find a repository around the work folder instead.
        variables = environment() | {"GIT_CEILING_DIRECTORIES": str(self.folder.parent)}
        variables |= _credentials(remote, variables) if remote else {}
        command = ["git", *settings, verb, *arguments]
        done = processes.run(f"git {verb}", command, self.folder, self.limit, variables, stdin)
        if done.returncode:
            raise GitError(f"git {verb} failed: {_reason(done.stderr.decode(errors='replace'))}")
        return done.stdout


def _credentials(entry: ManifestEntry, variables: dict[str, str]) -> dict[str, str]:
    """Settings under which git reaches the full URL, but is told and stores only the public one."""
    if entry.source == entry.public_source:
        return {}
    settings = {f"url.{entry.source}.insteadOf": entry.public_source}
    if re.match(r"[^/]*//[^/]*:[^/]*@", entry.source):
        settings["credential.helper"] = ""  # or it would be asked to store the password
    first = int(variables.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return added


def _reason(stderr: str) -> str:
    if _ASKS_FOR_CREDENTIALS.search(stderr):
        return "the server asks for credentials; set up a git credential helper or an SSH key"
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    telling = [line for line in lines if line.startswith(("fatal:", "error:", "! ["))] or lines[-1:]
    reason = re.sub("^(fatal:|error:|!) ", "", telling[0]) if telling else "it gave no reason"
    return without_credentials(" ".join(reason.split()))[:300]
