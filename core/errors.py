"""Errors whose message is written for the person at the microscope."""


class MicrotallyError(Exception):
    """Something the user can put right. Screens and commands show the message as it is."""


class ImageError(MicrotallyError):
    """One image cannot be analysed. The rest of its batch goes on."""


class ModelError(MicrotallyError):
    """A model file is damaged, foreign, or meant for another job."""


class TrainingError(MicrotallyError):
    """The labels are not enough to learn from."""


class TableError(MicrotallyError):
    """A table of groups, samples or labels is unreadable or does not fit the images."""


class NotAllowed(MicrotallyError):
    """The user is not logged in, or their role does not allow this."""


class StoreError(MicrotallyError):
    """The data folder cannot be written just now. Nothing was changed; trying again may work."""


class ClusterError(MicrotallyError):
    """A Dask cluster cannot be used."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
