"""Running the algorithm on a federation, and publishing the result in one step."""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from licchavi.atomic import sync_folder, write_atomically
from licchavi.errors import InputError
from licchavi_cli.deploy.processes import alone
from licchavi_cli.outputs import write_outputs
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.run import Outcome, coordinate
from licchavi_server.deployment.settings import Settings

_KEPT = "Nothing was published, and the last published result is unchanged. You can run again."


def run_and_publish(
    federation: Federation, settings: Settings, say: Callable[[str], None]
) -> Outcome:
    """Run once. Whatever happens, last-run.txt says so afterwards."""
    started = datetime.now(UTC)

    def record(text: str) -> None:
        write_atomically(federation.last_run, f"{started:%Y-%m-%d %H:%M:%S} UTC: {text}\n".encode())

    with alone(federation.lock("run"), "Another run is in progress."):
        record("interrupted before it finished.")
        try:
            outcome = coordinate(federation, settings, say)
        except InputError as error:
            record(str(error))
            raise InputError(f"{error} {_KEPT}") from None
        except KeyboardInterrupt:
            raise InputError(f"The run was interrupted. {_KEPT}") from None
        publish(federation, f"{started:%Y%m%dT%H%M%S.%f}Z", lambda folder: write(folder, outcome))
        record(f"published, from {outcome.counted} of {outcome.enrolled} devices.")
    return outcome


def write(folder: Path, outcome: Outcome) -> None:
    """Write the three files of a result."""
    write_outputs(
        folder, outcome.model, texts=outcome.texts, title=outcome.title, rejected=outcome.rejected
    )


def publish(federation: Federation, name: str, fill: Callable[[Path], None]) -> None:
    """Have `fill` write a new result folder, then point `published` at it.

    Readers of `published` see all the old files or all the new ones, whenever a crash comes.
    """
    draft = federation.results / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    fill(draft)
    result = draft.rename(federation.results / name)
    sync_folder(federation.results)
    link = federation.root / ".published"
    link.unlink(missing_ok=True)
    link.symlink_to(result.relative_to(federation.root), target_is_directory=True)
    link.replace(federation.published)
    sync_folder(federation.root)
