"""The tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

# SQLite can only alter constraints that have names.
metadata = MetaData(
    naming_convention={
        "ix": "ix_%(column_0_label)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _created_at() -> Column[datetime]:
    return Column("created_at", DateTime, nullable=False, default=lambda: datetime.now(UTC))


classes = Table(
    "classes",
    metadata,
    _id(),
    Column("assay", Text, nullable=False),
    Column("name", Text, nullable=False),
    # The name it came with, by which model files still find it after renaming.
    Column("first_name", Text, nullable=False),
    # The role that new batches start with.
    Column("role", Text, nullable=False),
    Column("colour", Text, nullable=False),
    Column("removed", Boolean, nullable=False, default=False),
)

models = Table(
    "models",
    metadata,
    _id(),
    _created_at(),
    Column("assay", Text, nullable=False),
    Column("kind", Text, nullable=False),  # classifier or segmenter
    Column("source", Text, nullable=False),  # starter, example, trained or imported
    Column("version", Integer),  # counts a lab's own models of one assay and kind
    Column("file", Text, nullable=False),
    Column("class_ids", JSON, nullable=False),  # in the order of the card's classes
    # [image id, x, y] of each held-out object, for models trained here.
    Column("held_out", JSON(none_as_null=True)),
    Column("trained_on", JSON(none_as_null=True)),  # the same, of all that it learnt from
    Column("is_default", Boolean, nullable=False, default=False),
)

protocols = Table(
    "protocols",
    metadata,
    _id(),
    _created_at(),
    Column("assay", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("content", JSON, nullable=False),  # see `core.analysis.protocol`
    Column("classifier_id", ForeignKey("models.id")),
    Column("segmenter_id", ForeignKey("models.id")),
    Column("roles", JSON, nullable=False),  # by class id
    Column("retired", Boolean, nullable=False, default=False),
)

# An erased batch's ids, and those of its images and labels, are never used again.
batches = Table(
    "batches",
    metadata,
    _id(),
    _created_at(),
    Column("name", Text, nullable=False),
    Column("assay", Text, nullable=False),
    Column("content", Text, nullable=False),  # fields, crops or sorted crops
    Column("um_per_px", Float),
    Column("channel", Text),
    Column("class_channel", Text),
    Column("colours", JSON, nullable=False),
    Column("sample_rule", Text, nullable=False),
    Column("sample_table", JSON, nullable=False, default={}),  # see `core.analysis.sample_table`
    Column("compare", JSON, nullable=False, default=[]),
    Column("protocol_id", ForeignKey("protocols.id")),
    Column("classifier_id", ForeignKey("models.id")),
    Column("segmenter_id", ForeignKey("models.id")),  # none for the assay's untrained one
    Column("roles", JSON, nullable=False),  # by class id
    Column("truth", JSON(none_as_null=True)),  # an example's true fractions
    Column("groups_file", Text),  # the groups.csv that came with sorted crops
    # Goes up with every change that outdates the images' results.
    Column("revision", Integer, nullable=False, default=1),
    Column("deleted_at", DateTime),  # when it went into the bin
    sqlite_autoincrement=True,
)

images = Table(
    "images",
    metadata,
    _id(),
    _created_at(),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("file_index", Integer, nullable=False),
    Column("time_point", Integer),
    Column("slide", Boolean, nullable=False, default=False),
    # If it has a file per channel or plane: what their names share, and each one's file by name.
    Column("set_name", Text, index=True),
    Column("parts", JSON(none_as_null=True)),
    # The batch revision that the result or refusal belongs to; 0 before the first.
    Column("revision", Integer, nullable=False, default=0),
    Column("refusal", Text),
    # Goes up each time that a result is stored.
    Column("version", Integer, nullable=False, default=0),
    UniqueConstraint("batch_id", "name"),
    sqlite_autoincrement=True,
)

results = Table(
    "results",
    metadata,
    Column("image_id", ForeignKey("images.id"), primary_key=True),
    Column("outlined_from", Text, nullable=False),  # all that the outlines depend on
    Column("uncorrected", LargeBinary),  # its outlines, if corrections have changed them
    Column("content", LargeBinary, nullable=False),  # see `core.store.packing`
)

# Rows are only ever added. One without a class takes a label back.
labels = Table(
    "labels",
    metadata,
    _id(),
    _created_at(),
    Column("image_id", ForeignKey("images.id"), nullable=False),
    Column("x", Integer, nullable=False),
    Column("y", Integer, nullable=False),
    Column("class_id", ForeignKey("classes.id")),
    Column("author", Text),
    # Chosen by the sender, so that a label sent twice is stored once.
    Column("token", Text, unique=True),
    sqlite_autoincrement=True,
)

# The labels in force, each with the object now at its place, if there is one.
placements = Table(
    "placements",
    metadata,
    Column("label_id", ForeignKey("labels.id"), primary_key=True),
    Column("image_id", ForeignKey("images.id"), nullable=False),
    Column("object", Integer),
    UniqueConstraint("image_id", "object"),
)

# What people drew on images: see `core.analysis.marks`. A row is never deleted.
marks = Table(
    "marks",
    metadata,
    _id(),
    _created_at(),
    Column("image_id", ForeignKey("images.id"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("points", JSON, nullable=False),
    Column("radius_px", Float, nullable=False),
    Column("text", Text, nullable=False),
    Column("anchors", JSON, nullable=False),
    Column("author", Text),
    # Chosen by the sender, so that a mark sent twice is stored once.
    Column("token", Text, nullable=False, unique=True),
    Column("undone_at", DateTime),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    _created_at(),
    # analyse, train (a classifier) or teach (a segmenter)
    Column("kind", Text, nullable=False),
    # queued, running, done, failed or cancelled. An image's job is deleted once it is done.
    Column("state", Text, nullable=False, default="queued", index=True),
    Column("image_id", ForeignKey("images.id"), index=True),
    Column("assay", Text),
    Column("order", JSON(none_as_null=True)),  # what to train
    Column("crashes", Integer, nullable=False, default=0),
    Column("progress", Float, nullable=False, default=0.0),
    Column("message", Text, nullable=False, default=""),
    Column("model_id", ForeignKey("models.id")),
    sqlite_autoincrement=True,
)

spot_checks = Table(
    "spot_checks",
    metadata,
    Column("batch_id", ForeignKey("batches.id"), primary_key=True),
    _created_at(),
    Column("size", Integer, nullable=False),  # per sample
    Column("extensions", Integer, nullable=False, default=0),
    Column("last_label", Integer, nullable=False),  # the latest before the draw
    Column("fields", JSON, nullable=False),  # ids of the images to search for missed objects
    Column("misses", JSON(none_as_null=True)),  # [x, y] by image id, once they were searched
    Column("outlined", Integer),
)

# Neither a row nor its files ever change.
releases = Table(
    "releases",
    metadata,
    _id(),
    _created_at(),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("sample", Text),  # none for the whole batch
    Column("number", Integer, nullable=False),  # 0 for the original, then the amendments
    Column("operator", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("files", JSON, nullable=False),  # by name
)

preferences = Table(
    "preferences",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    _id(),
    _created_at(),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False, unique=True),  # the name, whatever its letter case
    Column("role", Text, nullable=False),
    Column("password", Text, nullable=False),  # its argon2 hash
    Column("revoked", Boolean, nullable=False, default=False),
)

# Tokens are stored as their SHA-256.
sessions = Table(
    "sessions",
    metadata,
    Column("token", Text, primary_key=True),
    Column("account_id", ForeignKey("accounts.id"), nullable=False),
    Column("expires_at", DateTime, nullable=False),
)

setup_links = Table("setup_links", metadata, Column("token", Text, primary_key=True))

login_tries = Table(
    "login_tries",
    metadata,
    _id(),
    _created_at(),
    Column("key", Text, nullable=False),
    Column("address", Text, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    _id(),
    _created_at(),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("batch", Text, nullable=False, index=True),
    Column("detail", Text, nullable=False, default=""),
    Column("times", Integer, nullable=False, default=1),
)
