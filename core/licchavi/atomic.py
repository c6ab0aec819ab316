"""Writing a file so that a crash leaves either the old content or the new."""

import os
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes, *, private: bool = False) -> None:
    """Replace the file at `path` with `data`, in one step. Its folder must exist.

    With `private`, only the owner can read the file, from its first byte on. Otherwise a new file
    follows the umask, and a replaced one keeps its permissions. A symbolic link is followed.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    kept = target.stat().st_mode & 0o777 if target.exists() and not private else None
    mode = 0o600 if private or kept is not None else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if kept is not None:
            draft.chmod(kept)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Put a folder's entries on disk: only then does a rename in it survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
