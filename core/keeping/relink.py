"""Finding a study's videos after they have moved."""

from __future__ import annotations

from pathlib import Path

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress, silent
from gazekin.core.store import files
from gazekin.core.store.entries import MediaLink, VideoEntry
from gazekin.core.store.study import Study


def missing_media(study: Study) -> list[MediaLink]:
    links = {link for video in study.entries(VideoEntry) for link in video.parts}
    return sorted((link for link in links if not files.linked_file(study.path, link).exists()), key=str)


def relink(study: Study, folder: Path, progress: Progress = silent) -> tuple[int, list[MediaLink]]:
    """Look under a folder for every missing video, by its content, so a renamed one is found too.

    Returns how many files were found, and those that are still missing.
    """
    if not folder.is_dir():
        raise GazekinError(f"{folder} is not a folder. Give the one that the videos are now in.")
    missing = missing_media(study)
    wanted, sizes = {link.fingerprint for link in missing}, {link.size for link in missing}
    found: dict[str, MediaLink] = {}
    for path in folder.rglob("*"):
        if wanted <= found.keys():
            break
        progress(len(found) / len(wanted), path.name)
        if path.is_file() and path.stat().st_size in sizes:
            link = files.link_to(study.path, path)
            if link.fingerprint in wanted:
                found[link.fingerprint] = link
    with study.edit("Relink videos") as edit:
        for video in study.entries(VideoEntry):
            parts = tuple(
                found.get(link.fingerprint, link) if link in missing else link for link in video.parts
            )
            edit.change(video, parts=parts)
    return len(found), missing_media(study)
