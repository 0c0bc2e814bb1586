"""One content for a new file, however many writers race for it, and wherever one of them dies.

An object store has no rename that refuses to replace a file, and a lock would outlive a killed
run. So the writers first agree on the content, as in Gafni and Lamport's Disk Paxos. That needs
only files under names of their own, and a listing that shows every file written before it.

    _ballot-NAME-ROUND-TOKEN        a writer has opened a ballot, which ends all lower ones
    _ballot-NAME-ROUND-TOKEN.vote   the content that it votes for

A writer votes for the content of the highest vote so far, if there is one. Its vote wins if no
higher ballot has opened by then. So every vote that wins has the same content.
"""

import random
import re
import time
import uuid
from contextlib import suppress

from .file_system import Files
from .ownership import delete_ours

_BALLOT = re.compile(r"_ballot-(?P<name>.+)-(?P<round>[0-9]{6})-[0-9a-f]{32}(\.vote)?")
_LONGEST_PAUSE = 5.0  # Seconds.


def create_once(files: Files, folder: str, name: str, content: bytes) -> bool:
    """Write a new file. Returns False if it has another writer's content."""
    path, losses = f"{folder}/{name}", 0
    while not files.exists(path):
        started = time.monotonic()
        try:
            winner = _hold_ballot(files, folder, name, content)
            if winner is not None:
                files.create(path, winner)
        except OSError:
            # Once another writer has published, it deletes ballots that are still in use here.
            if files.exists(path):
                break
            raise
        if winner is None:
            # Writers that tried again at once could end each other's ballots for ever.
            losses += 1
            time.sleep(random.random() * min((time.monotonic() - started) * losses, _LONGEST_PAUSE))
    _delete_ended_ballots(files, folder)
    return files.read(path) == content


def _hold_ballot(files: Files, folder: str, name: str, content: bytes) -> bytes | None:
    """The content that won, or None if another writer came in between."""
    rounds = [int(ballot["round"]) for ballot in _ballots(files, folder, name)]
    own = f"_ballot-{name}-{max(rounds, default=0) + 1:06}-{uuid.uuid4().hex}"
    files.add(f"{folder}/{own}", b"")
    names = [ballot.string for ballot in _ballots(files, folder, name)]
    if names[-1:] != [own]:
        return None
    if votes := [each for each in names if each.endswith(".vote")]:
        content = files.read(f"{folder}/{votes[-1]}")
    files.add(f"{folder}/{own}.vote", content)
    names = [ballot.string for ballot in _ballots(files, folder, name)]
    # The listings can be trusted only while the file is absent, since ballots are deleted after.
    has_won = names[-1:] == [f"{own}.vote"] and not files.exists(f"{folder}/{name}")
    return content if has_won else None


def _ballots(files: Files, folder: str, name: str) -> list[re.Match[str]]:
    """Those for the file, with their votes. The highest comes last."""
    found = map(_BALLOT.fullmatch, files.names(folder))
    return [ballot for ballot in found if ballot and ballot["name"] == name]


def _delete_ended_ballots(files: Files, folder: str) -> None:
    """Also those that a killed writer left for an earlier file."""
    published = set(files.names(folder))

    def has_ended(name: str) -> bool:
        ballot = _BALLOT.fullmatch(name)
        return bool(ballot and ballot["name"] in published)

    with suppress(OSError):  # They do no harm, and a user may lack the right to delete.
        delete_ours(files, folder, has_ended)
