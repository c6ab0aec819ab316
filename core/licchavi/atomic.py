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
    if os.name == "posix":  # The rename survives a power cut only once its folder is on disk.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
