"""`gazekin vision`"""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import complain, progress_bar
from gazekin.core.coding.fixation_labels import GAZE_TARGET
from gazekin.core.paths import FileExists, written_whole
from gazekin.core.vision import saliency, weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_status)
    actions = parser.add_subparsers(title="actions", description="With none, it says what is set up.")
    actions.add_parser("download", help=f"download {weights.NAME} (88 MB)").set_defaults(action=_download)

    folder = actions.add_parser("folder", help="load the model from a folder instead")
    folder.add_argument("folder", type=Path, metavar="FOLDER", help=f"holds {' and '.join(weights.FILES)}")
    folder.set_defaults(action=_folder)

    fit = actions.add_parser("fit", help="fit a saliency readout from scratch, as the shipped one was")
    fit.add_argument("input", type=Path, metavar="INPUT", help="fixations on pictures")
    fit.add_argument("--out", type=Path, required=True, metavar="FILE")
    fit.add_argument("--overwrite", action="store_true")
    fit.set_defaults(action=_fit)

    use = actions.add_parser("use", help="make a fitted readout the saliency model learned-own")
    use.add_argument("readout", type=Path, metavar="FILE")
    use.set_defaults(action=_use)

    propose = actions.add_parser("propose", help="propose labels for a study's uncoded fixations")
    propose.add_argument("study", type=Path, metavar="STUDY")
    propose.add_argument("--tier", default=GAZE_TARGET, help=f"default: {GAZE_TARGET}")
    propose.add_argument("--coder", help="whose labels to learn from; default: your own")
    propose.set_defaults(action=_propose)


def run(arguments: argparse.Namespace) -> int:
    return arguments.action(arguments) or 0


def _status(arguments: argparse.Namespace) -> None:
    absent = "not on this computer. Run `gazekin vision download`, or `gazekin vision folder FOLDER`."
    print(f"{weights.NAME}: {weights.find() or absent}")
    print(f"learned: fitted to {saliency.shipped_readout().fitted_on}")
    own = saliency.own_readout()
    print(f"learned-own: {f'fitted to {own.fitted_on}' if own else 'none chosen'}")


def _download(arguments: argparse.Namespace) -> None:
    if weights.find() is None:
        print(weights.OFFER)
    with progress_bar() as progress:
        folder = weights.download(progress)
    print(f"{weights.NAME} is in {folder}")


def _folder(arguments: argparse.Namespace) -> None:
    weights.choose_folder(arguments.folder)
    print(f"{weights.NAME} will be loaded from {weights.find()}")


def _fit(arguments: argparse.Namespace) -> None:
    from gazekin.core import scripting
    from gazekin.core.analyses.result import Attachment

    if arguments.out.exists() and not arguments.overwrite:
        raise FileExists(arguments.out)
    with progress_bar() as progress:
        result = scripting.run(
            "fit-saliency", arguments.input, start="scratch", pictures=0, progress=progress
        )
    with written_whole(arguments.out) as partial:
        partial.write_bytes(result.of_type(Attachment)[0].content)
    for note in result.notes:
        if note.warning:
            print(note.text)
    summary = result.tables["readout_summary"]
    for name, nss, auc in zip(summary["map"], summary["nss"], summary["auc_judd"], strict=True):
        print(f"{name:10} NSS {nss:.2f}  AUC-Judd {auc:.3f}")
    print(f"Scores are cross-validated by picture. Wrote {arguments.out}")


def _use(arguments: argparse.Namespace) -> None:
    chosen = saliency.read_readout(arguments.readout)
    saliency.use_readout(chosen)
    print(f"learned-own is now the readout fitted to {chosen.fitted_on}")


def _propose(arguments: argparse.Namespace) -> int:
    from gazekin.core.store.study import Study
    from gazekin.core.vision.proposals import gallery_of

    study = Study(arguments.study, arguments.coder)
    with progress_bar() as progress:
        gallery = gallery_of(study.sessions, progress=progress)
    count = gallery.review(arguments.tier).keep()
    print(f"Kept {count} proposals, marked as the model's. Check them in the window's Proposals pane.")
    return complain(f"{name} was left out. {reason}" for name, reason in gallery.left_out.items())
