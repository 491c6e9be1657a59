"""The `microtally` command. Each command imports what it needs, so that help comes at once."""

import atexit
import errno
import gc
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from core import __version__
from core.analysis.naming import Naming, split_colours
from core.assays import ASSAY_NAMES, get_assay
from core.errors import ImageError, MicrotallyError
from core.locations import data_folder

if TYPE_CHECKING:
    from core.analysis.sources import Refusal
    from core.assays.exhibits import Table
    from core.records import Progress
    from core.store.database import Store

SOME_REFUSED, NOTHING_DONE = 1, 2
YOUNG_OBJECTS = 100_000
NONE_ANALYSED = "No file could be analysed."
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

assay_argument = click.argument("assay_name", metavar="ASSAY", type=click.Choice(ASSAY_NAMES))
channel_option = click.option(
    "--channel", help="Outline in one channel: its name, or its number from 1."
)
data_option = click.option(
    "--data",
    type=NEW_FOLDER,
    help="The data folder.  [default: MICROTALLY_DATA, or your usual one]",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Cores to use.  [default: all]"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Analyse images on the Dask cluster of this scheduler."
)


def imaging_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--um-per-px", type=float, help="The pixel size, in place of the files' own."),
        channel_option,
        click.option("--class-channel", help="Classify in another channel, or in all."),
        click.option(
            "--colours",
            callback=lambda context, option, text: split_colours(text or ""),
            help="For beads: the channels that are red, green and blue, as 2,1,3.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Our own threads do the work; BLAS reads these when NumPy is first imported.
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
        # The libraries bring a million lasting objects, which the collector need not keep sifting.
        gc.set_threshold(YOUNG_OBJECTS)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except (MicrotallyError, OSError) as error:
            if getattr(error, "errno", None) == errno.EPIPE:
                raise
            click.echo(f"Error: {error}", err=True)
            ctx.exit(NOTHING_DONE)


@click.group(cls=Commands, epilog=f"ASSAY is one of: {', '.join(ASSAY_NAMES)}.")
@click.version_option(__version__, prog_name="Microtally")
def main() -> None:
    """Microscope images in; each sample's abnormal fraction out.

    Exit status: 0 all done; 1 done, but some files were refused; 2 nothing done.
    """


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8501, show_default=True, type=click.IntRange(1, 65535))
@click.option("--tls", type=(FILE, FILE), metavar="CERTIFICATE KEY", help="Serve HTTPS.")
@data_option
@scheduler_option
def serve(**options: Any) -> None:
    """Start the app."""
    from core.lab.serving import serve_app

    serve_app(**options)


@main.command("set-up")
def set_up() -> None:
    """Compile the numerical code now, once, and not during the first analysis."""
    from core.lab.set_up import compile_kernels

    with progress_bar() as progress:
        compile_kernels(progress)


@main.command()
@assay_argument
@click.argument("folder", metavar="DIR", type=NEW_FOLDER)
def example(assay_name: str, folder: Path) -> None:
    """Write generated slides with known truth."""
    from core.analysis.shipped import write_example

    if folder.exists() and any(folder.iterdir()):
        raise MicrotallyError(f"{folder} is not empty; generated images get a folder of their own.")
    write_example(get_assay(assay_name), folder)
    click.echo(f"Generated images, not real ones, are in {folder}; truth.csv says what was drawn.")
    for model in folder.glob("*.model"):
        click.echo(
            f"Next: microtally analyse {assay_name} {folder} --classifier {model} --out report"
        )


@main.command()
@click.argument("file", type=FILE)
def inspect(file: Path) -> None:
    """Say what an image file holds, as JSON."""
    from core.imaging.files import open_scenes

    facts = ("width", "height", "channels", "planes", "dtype", "um_per_px")
    try:
        with open_scenes(file) as scenes:
            entries = [{fact: getattr(scene, fact) for fact in facts} for scene in scenes]
    except ImageError as error:
        raise ImageError(f"{file.name}: {error}.") from error
    click.echo(json.dumps(entries, indent=2))


@main.command()
@assay_argument
@click.argument("folder", type=FOLDER)
@click.option("--out", required=True, type=NEW_FOLDER, help="Where the report and tables go.")
@click.option("--segmenter", type=FILE, help="A model file from train-segmenter or the app.")
@click.option("--classifier", type=FILE, help="A model file.  [default: the assay's starter]")
@click.option("--crops", is_flag=True, help="Each file shows one object near its centre.")
@click.option("--masks", type=FOLDER, help="Take the outlines from these label images.")
@click.option("--save-masks", is_flag=True, help="Write a label image for each input.")
@imaging_options
@click.option("--normal", multiple=True, metavar="CLASS", help="An expected class or colour.")
@click.option("--labels", type=FILE, help="A spot_check.csv with its labels filled in.")
@click.option(
    "--samples", type=FILE, help="A table: sample, and file, group, replicate, repeat_of."
)
@click.option("--protocol", type=FILE, help="A protocol's file: settings, models and limits.")
@click.option("--lab", default="", help="The lab's name, for the report.")
@click.option("--operator", default="", help="Your name, for the report.")
@click.option("--xlsx", is_flag=True, help="Also write the tables as report.xlsx.")
@jobs_option
@scheduler_option
def analyse(
    assay_name: str,
    out: Path,
    save_masks: bool,
    xlsx: bool,
    jobs: int | None,
    **options: Any,
) -> None:
    """Find, measure and classify the objects in a folder of images.

    Each innermost subfolder is a sample. Writes report.pdf, samples.csv, objects.csv, and
    spot_check.csv to label for --labels.
    """
    refuse_early(options["folder"])

    from core.analysis import folder
    from core.analysis.order import Order, carry_out
    from core.report import judgements, sections
    from core.report.folder import write_results

    order = Order(assay_name, out=out, **options)
    with progress_bar() as progress:
        results = carry_out(order, jobs or -1, progress)
    tell_refusals(results.refusals)
    if not results.images:
        raise MicrotallyError(NONE_ANALYSED)
    write_results(results, out, xlsx)
    if save_masks:
        folder.save_masks(results, out / "masks", jobs or -1)
    for table in (sections.main_table(results), *judgements.comparison_tables(results)):
        print_table(table)
    for samples, note in notes.rows if (notes := sections.notes_table(results)) else ():
        click.echo(f"{samples}: {note}")
    click.echo(f"The report and tables are in {out}.")
    sys.exit(SOME_REFUSED if results.refusals else 0)


@main.command()
@assay_argument
@click.argument("folder", type=FOLDER)
@click.option("--out", required=True, type=NEW_FILE, help="The model file to write.")
@click.option("--method", default="auto", show_default=True, help="One method, by name.")
@click.option("--normal", multiple=True, metavar="CLASS", help="A class that is normal.")
@click.option("--ignore", multiple=True, metavar="CLASS", help="A class that is in no fraction.")
@imaging_options
@jobs_option
def train(
    assay_name: str,
    folder: Path,
    out: Path,
    method: str,
    normal: tuple[str, ...],
    ignore: tuple[str, ...],
    jobs: int | None,
    **imaging: Any,
) -> None:
    """Train a classifier on crops, sorted into one subfolder per class.

    A class called normal is normal, debris is ignored and all others are abnormal, unless the
    options say otherwise. An optional groups.csv (file,group) keeps a donor's files in one fold.
    """
    from core.analysis import training
    from core.analysis.examples import examples_from_folder
    from core.analysis.model_file import save_model_file
    from core.analysis.pipeline import Setup
    from core.analysis.setups import recording_channels
    from core.report import cards

    assay = get_assay(assay_name)
    setup = Setup(assay, **imaging)
    training.candidate_methods(assay, method)
    with progress_bar() as progress:
        examples = examples_from_folder(assay, folder, normal, ignore, jobs or -1, progress, setup)
        tell_refusals(examples.refusals)
        model = training.train(assay, examples, method, jobs=jobs or -1, progress=progress)
    save_model_file(out, recording_channels(model, setup).to_bytes())
    card = model.card
    for table in (
        cards.methods_table(card, assay),
        cards.confusion_table(card),
        cards.rates_table(card),
    ):
        print_table(table)
    click.echo("\n".join(filter(None, [*cards.card_text(card), card.outlook])))
    if not any(kind.role == "normal" for kind in card.classes):
        click.echo("No class is normal, so this model gives counts only. Name one with --normal.")
    sys.exit(SOME_REFUSED if examples.refusals else 0)


@main.command("train-segmenter")
@assay_argument
@click.argument("folder", type=FOLDER)
@click.option("--out", required=True, type=NEW_FILE, help="The model file to write.")
@click.option("--method", default="auto", show_default=True, help="Or jensen, perceptron, unet.")
@channel_option
def train_segmenter(
    assay_name: str, folder: Path, out: Path, method: str, channel: str | None
) -> None:
    """Train a segmenter on images/ and masks/, paired by name.

    An optional groups.csv (file,group) keeps related images in one fold.
    """
    from core.analysis import segmenters
    from core.analysis.model_file import save_model_file

    origin = f"Masks in “{folder.resolve().name}”"
    with progress_bar() as progress:
        lessons = segmenters.read_lessons(folder, channel, progress)
        model = segmenters.train_segmenter(assay_name, lessons, origin, method, progress=progress)
    model = replace(model, card=replace(model.card, channel=channel))
    save_model_file(out, segmenters.dump_segmenter(model))
    lines = f"Method: {model.segmenter.method}.", model.card.verdict, *model.card.cautions
    click.echo("\n".join(lines))


@main.command()
@click.argument("file", type=NEW_FILE, required=False)
@data_option
def backup(file: Path | None, data: Path | None) -> None:
    """Copy the data folder into one ZIP file, also while the app runs."""
    from core.store.backup import back_up

    file = file or Path(f"microtally-backup-{datetime.now():%Y%m%d-%H%M%S}.zip")
    with progress_bar() as progress:
        back_up(existing_store(data), file, progress)
    click.echo(f"The backup is {file}.")


@main.command()
@click.argument("file", type=FILE)
@data_option
def restore(file: Path, data: Path | None) -> None:
    """Unpack a backup into a new or empty data folder."""
    from core.store import backup

    folder = data or data_folder()
    with progress_bar() as progress:
        backup.restore(file, folder, progress)
    click.echo(f"Restored into {folder}.")


@main.group()
def user() -> None:
    """Manage accounts. A password is asked for, or read from standard input."""


@user.command()
@click.argument("name")
@click.option(
    "--role", help="viewer, technician or admin.  [default: technician; the first, admin]"
)
@data_option
def add(name: str, role: str | None, data: Path | None) -> None:
    """Add an account."""
    from core.lab import accounts
    from core.store.database import Store

    store = Store(data or data_folder())
    role = role or ("technician" if accounts.has_accounts(store) else "admin")
    accounts.add_account(store, name, role, ask_password())
    click.echo(f"Added {name} as {role}.")


@user.command("list")
@data_option
def list_users(data: Path | None) -> None:
    """List the accounts and their roles."""
    from core.lab.accounts import list_accounts

    for account in list_accounts(existing_store(data)):
        click.echo("\t".join([account.name, account.role, *["revoked"] * account.revoked]))


@user.command("reset-password")
@click.argument("name")
@data_option
def reset_password(name: str, data: Path | None) -> None:
    """Set a new password, which ends the account's logins and lifts a lockout."""
    from core.lab.accounts import change_account

    change_account(existing_store(data), name, password=ask_password())
    click.echo(f"{name} has a new password.")


def refuse_early(folder: Path) -> None:
    """If no file will do, say so before the seconds that it takes to load the analysis."""
    from core.analysis.sources import Refusal, find_sources

    refusals = []
    for found in find_sources(folder, Naming("")):
        if not isinstance(found, Refusal):
            return
        refusals.append(found)
    tell_refusals(refusals)
    raise MicrotallyError(NONE_ANALYSED if refusals else f"There are no files in {folder}.")


def ask_password() -> str:
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


def existing_store(data: Path | None) -> "Store":
    """A slip in the folder's name must not make an empty one, let alone back that up."""
    from core.store.database import DATABASE_FILE, Store

    folder = data or data_folder()
    if not (folder / DATABASE_FILE).exists():
        raise MicrotallyError(f"{folder} is no Microtally data folder. Name yours with --data.")
    return Store(folder)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Shown on a terminal only."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}"
    with tqdm(total=100, disable=None, leave=False, bar_format=layout) as bar:

        def progress(done: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(math.floor(100 * done) - bar.n)

        yield progress


def tell_refusals(refusals: Sequence["Refusal"]) -> None:
    for refusal in refusals:
        click.echo(f"Refused {refusal.name}: {refusal.cause}.", err=True)


def print_table(table: "Table") -> None:
    rows = [table.header, *table.rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    click.secho(table.title, bold=True)
    for name, *cells in rows:
        click.echo("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
    click.echo()


if __name__ == "__main__":
    main(prog_name="microtally")
